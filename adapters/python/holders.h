/* Shows the recorder Python's references, from modules and then from running frames. */
#ifndef VMSCOPE_PYTHON_HOLDERS_H
#define VMSCOPE_PYTHON_HOLDERS_H

/* Does nothing unless holders are wanted. It runs none of the program's code. */
void holders_find(void);

/* The recorder's writer thread calls this. It asks the main thread for a search when one is due. */
void holders_request_if_due(void);

#endif
