/* Shows the recorder Ruby's references: from constants and global variables, then from the VM's
 * other roots, such as running threads, and last from code. */
#ifndef VMSCOPE_RUBY_HOLDERS_H
#define VMSCOPE_RUBY_HOLDERS_H

/* Does nothing unless holders are wanted. */
void holders_find(void);

#endif
