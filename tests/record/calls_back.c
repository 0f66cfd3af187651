/* A library whose constructor runs a function of the test, under the dynamic linker's lock. */
void while_loading(void);

__attribute__((constructor)) static void call_back(void) { while_loading(); }
