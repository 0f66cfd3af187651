/* Places the memory that Ruby and its extensions take from malloc. */
#ifndef VMSCOPE_RUBY_BLOCKS_H
#define VMSCOPE_RUBY_BLOCKS_H

void blocks_start(void);
void blocks_stop(void);

#endif
