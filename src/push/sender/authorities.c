#include "push/sender/authorities.h"

#include <curl/curl.h>
#include <stdbool.h>
#include <unistd.h>

static const char *const usual_places[] = {
    "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
    "/etc/pki/tls/certs/ca-bundle.crt",                  /* Red Hat, Amazon Linux */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
    "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    "/etc/ssl/cert.pem",
    NULL};

static bool is_default_missing(void) {
#if CURL_AT_LEAST_VERSION(7, 70, 0)
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    return curl->age >= CURLVERSION_SEVENTH && curl->cainfo && access(curl->cainfo, R_OK) != 0;
#else
    return false;
#endif
}

const char *authorities_of_system(void) {
    if (!is_default_missing())
        return NULL;
    const char *const *place = usual_places;
    while (*place && access(*place, R_OK) != 0)
        place++;
    /* With none, libcurl's error then names a file that the user knows. */
    return *place ? *place : usual_places[0];
}
