/* The fields of OpenTelemetry's profiles that vmscope writes, one message to a line. Only the
 * numbers are OpenTelemetry's. docs/exports.md names the version of the schema. */
#ifndef VMSCOPE_EXPORT_OTLP_FIELDS_H
#define VMSCOPE_EXPORT_OTLP_FIELDS_H

enum { DATA_SOURCES = 1, DATA_DICTIONARY = 2 };
enum { SOURCE_RESOURCE = 1, SOURCE_GROUPS = 2 };
enum { RESOURCE_ATTRIBUTES = 1 };
enum { PAIR_KEY = 1, PAIR_VALUE = 2 };
enum { VALUE_TEXT = 1, VALUE_NUMBER = 3 };
enum { GROUP_SCOPE = 1, GROUP_PROFILES = 2 };
enum { SCOPE_NAME = 1, SCOPE_VERSION = 2 };

enum {
    PROFILE_TYPE = 1,
    PROFILE_SAMPLES = 2,
    PROFILE_START_NS = 3, /* Eight bytes, and no varint. */
    PROFILE_DURATION_NS = 4,
    PROFILE_ATTRIBUTES = 11
};

/* From here on, a field that names a text or a message holds its index in the dictionary. */
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_STACK = 1, SAMPLE_ATTRIBUTES = 2, SAMPLE_VALUES = 4 };
enum { STACK_LOCATIONS = 1 }; /* Innermost first. */
enum { FUNCTION_NAME = 1, FUNCTION_FILE = 3, FUNCTION_FIRST_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { LOCATION_LINES = 3 };                     /* Held in place. */
enum { ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE = 2 }; /* The value is held in place. */

enum {
    DICTIONARY_MAPPINGS = 1,
    DICTIONARY_LOCATIONS = 2,
    DICTIONARY_FUNCTIONS = 3,
    DICTIONARY_LINKS = 4,
    DICTIONARY_TEXTS = 5,
    DICTIONARY_ATTRIBUTES = 6,
    DICTIONARY_STACKS = 7,
    DICTIONARY_END
};

#endif
