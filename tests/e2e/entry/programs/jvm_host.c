/* Opens the JVM that its first argument names, privately, and gives it the rest as options. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* As jni.h has them. */
typedef struct option {
    char *text;
    void *extra;
} option;

typedef struct init_arguments {
    int version, count;
    option *options;
    char ignores_unknown;
} init_arguments;

typedef struct invocation {
    void *reserved[3];
    int (*destroy)(const struct invocation **vm);
} invocation;

int main(int count, char **words) {
    int (*create)(const invocation ***, void **, init_arguments *) =
        dlsym(dlopen(words[1], RTLD_NOW | RTLD_LOCAL), "JNI_CreateJavaVM");
    init_arguments *arguments = malloc(sizeof *arguments);
    *arguments = (init_arguments){0x10008, count - 2, calloc(count, sizeof(option)), 0};
    for (int i = 2; i < count; i++)
        arguments->options[i - 2].text = words[i];
    const invocation **vm = NULL;
    void *environment;
    printf("created: %d\n", create(&vm, &environment, arguments));
    fflush(stdout);
    getchar();
    return vm ? (*vm)->destroy(vm) : 0;
}
