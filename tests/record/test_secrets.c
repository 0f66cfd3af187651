#include <string.h>

#include "format/secrets.h"
#include "session.h"

/* Bars separate the arguments. The result lasts until the next call. */
static const char *masked(const char *command) {
    static char result[VMS__LONGEST_COMMAND + 1];
    size_t size = strlen(command);
    /* With nothing after it, so that a sanitizer sees a read past the end. */
    g_autofree char *words = g_malloc(size + !size);
    for (size_t i = 0; i < size; i++)
        words[i] = command[i] == '|' ? '\0' : command[i];
    size = vms__mask_command(words, size, result, VMS__LONGEST_COMMAND);
    for (size_t i = 0; i < size; i++)
        result[i] = result[i] ? result[i] : '|';
    result[size] = '\0';
    return result;
}

/* Each HUSH must become three stars, and all else must stay. */
static const char *const with_secrets[] = {
    "app|--password=HUSH|--port=80",
    "app|--token|HUSH|serve",
    "app|-password|HUSH|--db-pass|HUSH|--apiKey=HUSH|--client_secret=HUSH",
    "env|PGPASSWORD=HUSH|STRIPE_KEY=HUSH|SECRET_KEY_BASE=HUSH|MYSQL_PWD=HUSH|TOKEN2=HUSH|ruby",
    "java|-Ddb.password=HUSH|--set|auth.token=HUSH|--env=API_TOKEN=HUSH",
    "app|postgres://app:HUSH@db:5432/shop|--cache=redis://:HUSH@cache/0",
    "app|https://HUSH@git.example/a.git|DATABASE_URL=mysql://u:HUSH@h/d",
    "app|https://h.example/p?page=2&access_token=HUSH&key=HUSH&sig=HUSH#top",
    "app|host=db password=HUSH user=app|Server=s;Pwd=HUSH;Database=d",
    "curl|-H|Authorization: HUSH|--header=X-Api-Key: HUSH|-u|ann:HUSH",
    "app|{\"user\": \"ann\", \"password\": \"HUSH\"}",
    "python|-c|connect(user='a', password='HUSH'); os.environ['TOKEN'] = \"HUSH\"",
    "ruby|-e|login(token: 'HUSH', :secret => \"HUSH\")",
    "sh|-c|API_TOKEN=HUSH app --password HUSH --token 'HUSH' -v; curl -H 'Cookie: HUSH' x",
    "sh|-c|app \"{\\\"token\\\":\\\"HUSH\\\"}\"",
};

static char *with_hush_as(const char *command, const char *secret) {
    g_auto(GStrv) parts = g_strsplit(command, "HUSH", -1);
    return g_strjoinv(secret, parts);
}

TEST_CASE(secrets_are_masked_and_the_rest_is_kept) {
    for (size_t i = 0; i < G_N_ELEMENTS(with_secrets); i++) {
        g_autofree char *expected = with_hush_as(with_secrets[i], "***");
        assert_string_equal(masked(with_secrets[i]), expected);
        assert_string_equal(masked(expected), expected);
    }
    assert_string_equal(masked("a|--password=two words;&'|b"), "a|--password=***|b");
    assert_string_equal(masked("a|amqp://u:p/a@host/v|x://u:p@ss@h"),
                        "a|amqp://u:***@host/v|x://u:***@h");
    assert_string_equal(masked("a|ghp_"
                               "MadeUpMadeUpMadeUp123456|b"),
                        "a|***|b");
}

TEST_CASE(ordinary_arguments_are_kept) {
    static const char *const commands[] = {
        "",
        "python|-u|train.py|--max-tokens|512|--tokenizer=bpe|--key|name|--passes=3||x",
        "app|--password-file|/run/pw|--token-ttl=60|--no-password|main.py|--password|--verbose",
        "gunicorn|auth:app|token:app|-b|127.0.0.1:80|--user|1000:1000|--bypass=1|--author=ann",
        "env|PWD=/srv|MONKEY=1|rake|secret|token:refresh|password.rb|hf_fine_tune_llama2.py",
        "app|ssh://git@host/a|http://h:8080/@ann?q=1|postgres://app@db/x|http://[::1]:80/a@b",
        "python|-c|token = next(tokens)\nif token == last: print(Token::NAME)",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        assert_string_equal(masked(commands[i]), commands[i]);
}

TEST_CASE(a_cut_never_shows_the_start_of_a_secret) {
    for (size_t i = 0; i < G_N_ELEMENTS(with_secrets); i++) {
        g_autofree char *tail = with_hush_as(with_secrets[i], "ZZZZ");
        for (size_t kept = 1; kept <= strlen(tail); kept++) {
            g_autofree char *filler = g_strnfill(VMS__LONGEST_COMMAND - kept - 1, 'x');
            g_autofree char *command = g_strdup_printf("%s|%.*s", filler, (int)kept, tail);
            if (strchr(masked(command), 'Z'))
                fail_msg("%.*s", (int)kept, tail);
        }
    }
}

TEST_CASE(code_in_the_name_of_a_chunk_is_masked) {
    start("");
    vms_enter(thread, vms_fn_intern(VMS_KIND_SCRIPT, "a", "[string \"token = 'HUSH' f()\"]", 1), 0,
              0);
    vms_enter(thread, vms_fn_intern(VMS_KIND_SCRIPT, "b", "[string \"f('x://u:HU...\"]", 1), 0, 0);
    vms_enter(thread, vms_fn_intern(VMS_KIND_SCRIPT, "User#token=", "token=1/a.rb", 1), 0, 0);
    finish();
    assert_rows("select function, file from functions where calls order by 1",
                "User#token=|token=1/a.rb a|[string \"token = '***' f()\"] "
                "b|[string \"f('x://***...\"]");
    g_autofree char *bytes = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(profile_path, &bytes, &size, NULL));
    assert_null(memmem(bytes, size, "HUSH", 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(secrets_are_masked_and_the_rest_is_kept),
        TEST(ordinary_arguments_are_kept),
        TEST(a_cut_never_shows_the_start_of_a_secret),
        TEST(code_in_the_name_of_a_chunk_is_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
