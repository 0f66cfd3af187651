#include "analyze/findings_code.h"

#include <string.h>

/* Only library code is matched against these, so a function of the user's may have any name. */
static const struct {
    const char *path; /* A part of its file's path, or NULL for any function. */
    const char *name; /* A glob, or NULL for any name. */
    uint32_t traits;
} listed[] = {
    {"/threading.py", "Thread.join", CODE_JOINS},
    {"/threading.py", "_shutdown", CODE_JOINS},
    {NULL, "Thread#join", CODE_JOINS},
    {NULL, "Thread#value", CODE_JOINS},
    {NULL, "java.lang.Thread.join", CODE_JOINS},
    {"java/util/concurrent/", "*.awaitTermination", CODE_JOINS},
    {"java/util/concurrent/", "*Task.get", CODE_JOINS},
    {"java/util/concurrent/", "*Future.get", CODE_JOINS},
    {"java/util/concurrent/", "*.join", CODE_JOINS},
    {"java/util/concurrent/", "*.invokeAll", CODE_JOINS},
    {"core.c/Thread.", "finish", CODE_JOINS},
    {"core.c/Awaiter.", NULL, CODE_JOINS},
    {"core.c/Promise.", "result", CODE_JOINS},

    {"/threading.py", "*.wait", CODE_LISTENS},
    {"/multiprocessing/connection.py", NULL, CODE_LISTENS},
    {"/multiprocessing/synchronize.py", NULL, CODE_LISTENS},
    {NULL, "*Queue.get", CODE_LISTENS},
    {NULL, "Thread::*Queue#*", CODE_LISTENS},
    {NULL, "*ConditionVariable#wait*", CODE_LISTENS},
    {NULL, "java.lang.Object.wait", CODE_LISTENS},
    {"java/util/concurrent/", "*.await*", CODE_LISTENS},
    {"core.c/Channel.", "receive", CODE_LISTENS},

    {"/subprocess.py", NULL, CODE_SPAWNS},
    {"/open3.rb", NULL, CODE_SPAWNS},
    {NULL, "posix.wait*", CODE_SPAWNS},
    {NULL, "posix.system", CODE_SPAWNS},
    {NULL, "Process*.wait*", CODE_SPAWNS},
    {NULL, "Kernel[#.]system", CODE_SPAWNS},
    {NULL, "Kernel#`", CODE_SPAWNS},
    {NULL, "os.execute", CODE_SPAWNS},
    {NULL, "java.lang.Process*.waitFor", CODE_SPAWNS},
    {"core.c/Proc.", NULL, CODE_SPAWNS},

    {NULL, "*sleep", CODE_SLEEPS},
    {NULL, "_signal.*", CODE_SLEEPS},

    {NULL, "*[.#]select", CODE_POLLS},
    {NULL, "select.*", CODE_POLLS},

    {"/django/db/", NULL, CODE_DATABASE},
    {"/sqlalchemy/", NULL, CODE_DATABASE},
    {"/peewee.py", NULL, CODE_DATABASE},
    {"/psycopg", NULL, CODE_DATABASE},
    {"/asyncpg/", NULL, CODE_DATABASE},
    {"/pymysql/", NULL, CODE_DATABASE},
    {"/MySQLdb/", NULL, CODE_DATABASE},
    {"/pymongo/", NULL, CODE_DATABASE},
    {"/redis/", NULL, CODE_DATABASE},
    {"/active_record/", NULL, CODE_DATABASE},
    {"/sequel/", NULL, CODE_DATABASE},
    {"/sqlite3/", NULL, CODE_DATABASE},
    {"/mysql2/", NULL, CODE_DATABASE},
    {"/pgmoon/", NULL, CODE_DATABASE},
    {"/org/postgresql/", NULL, CODE_DATABASE},
    {"/com/mysql/", NULL, CODE_DATABASE},
    {"/org/sqlite/", NULL, CODE_DATABASE},
    {"/org/hibernate/", NULL, CODE_DATABASE},
    {NULL, "sqlite3.*", CODE_DATABASE},
    {NULL, "psycopg2.*", CODE_DATABASE},
    {NULL, "SQLite3[ :]*", CODE_DATABASE},
    {NULL, "PostgreSQL *", CODE_DATABASE},
    {NULL, "MySQL *", CODE_DATABASE},
    {NULL, "PG::*", CODE_DATABASE},
    {NULL, "Mysql2::*", CODE_DATABASE},
    {NULL, "Trilogy#*", CODE_DATABASE},
};

/* Of a database library, the functions that send one query. Where they nest, the outermost counts.
 * Those of a mapper that may answer from its cache are left out. */
static const char *const query_names[] = {
    "*[Cc]ursor.execute",
    "*Connection.execute",
    "Connection.fetch*",
    "Redis.execute_command",
    "* connection:execute",
    "ActiveRecord::ConnectionAdapters::AbstractAdapter#log",
    "Sequel::Database#log_connection_yield",
    "SQLite3::Database#execute",
    "SQLite3::Database#query",
    "SQLite3::Statement#execute",
    "PG::Connection#*exec*",
    "Mysql2::Client#query",
    "Trilogy#query",
};

/* Whether a function is in a script that only starts a program, such as /usr/bin/pytest. Such a
 * script is in no library folder, but is not the user's. */
static bool is_launcher(const model_function *function) {
    const char *folder = function->path ? g_strrstr(function->path, "/bin/") : NULL;
    return folder && !strchr(folder + strlen("/bin/"), '/') && function->line <= 1;
}

static uint32_t traits_of(const model_function *function) {
    if (function->kind == VMS_KIND_PHASE)
        return g_str_equal(function->name, "(gc)") ? CODE_COLLECTS : 0;
    if (!function->library)
        return model_is_own(function) && !is_launcher(function) ? CODE_OWN : 0;
    uint32_t traits = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(listed); i++)
        if ((!listed[i].path || (function->file && strstr(function->file, listed[i].path))) &&
            (!listed[i].name || vms__text_matches(listed[i].name, function->name)))
            traits |= listed[i].traits;
    for (size_t i = 0; traits & CODE_DATABASE && i < G_N_ELEMENTS(query_names); i++)
        if (vms__text_matches(query_names[i], function->name))
            traits |= CODE_QUERIES;
    return traits;
}

known_code known_code_of(const model *profile) {
    known_code code = {.traits = g_new(uint32_t, profile->function_count + 1),
                       .frames = g_new0(frame_facts, profile->frame_count + 1)};
    for (uint32_t i = 0; i < profile->function_count; i++)
        code.traits[i] = traits_of(&profile->functions[i]);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        const model_frame *frame = &profile->frames[f];
        uint32_t traits = code.traits[profile->nodes[frame->node].function];
        uint32_t blamed = profile->nodes[profile->frames[frame->blamed].node].function;
        uint32_t outer = frame->parent == MODEL_NONE ? 0 : code.frames[frame->parent].traits;
        code.frames[f].own = code.traits[blamed] & CODE_OWN ? frame->blamed : MODEL_NONE;
        code.frames[f].traits = traits & CODE_OWN ? 0 : outer | traits;
    }
    return code;
}

void known_code_clear(known_code *code) {
    g_free(code->traits);
    g_free(code->frames);
}
