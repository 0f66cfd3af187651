/* Has the marks of OpenJ9, or with -DRELEASE those of an old HotSpot, and prints its options. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef RELEASE
#define VARIABLE "JAVA_TOOL_OPTIONS"

static int major = RELEASE;
static const void *fields[] = {"Abstract_VM_Version", "_vm_major_version", &major, NULL};
const void *gHotSpotVMStructs = fields;
const uint64_t gHotSpotVMStructEntryArrayStride = 24, gHotSpotVMStructEntryTypeNameOffset = 0,
               gHotSpotVMStructEntryFieldNameOffset = 8, gHotSpotVMStructEntryAddressOffset = 16;

#if RELEASE == 11
const char description[] = "OpenJDK 64-Bit Server VM for linux-amd64 JRE (11.0.22+7)";
void JVM_DefineModule(void) {}
#else
const char description[] = "OpenJDK 64-Bit Server VM for linux-amd64 JRE (1.8.0_402-b06)";
#endif
#else
#define VARIABLE "OPENJ9_JAVA_OPTIONS"
#endif

int JNI_CreateJavaVM(void) {
    const char *options = getenv(VARIABLE);
    if (options)
        puts(options);
    return 0;
}
