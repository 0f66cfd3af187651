/* The function ids that a state holds outside its namer, and may report much later. */
#ifndef VMJ_HELD_IDS_H
#define VMJ_HELD_IDS_H

/* Renews those of every state. It is for the lessee, and takes none of the adapter's locks. */
void vmj_held_ids_renew(void);

#endif
