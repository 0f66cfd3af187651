/* Rakudo does not tell the VM a thread's name. The thread starts in a closure over its Thread, and
 * the name is an attribute of that. Nothing here allocates, throws or runs Raku code. */
#include "thread_names.h"

#include <string.h>

static bool is_named(MVMThreadContext *tc, MVMString *name, const char *wanted) {
    char text[TEXT_SIZE];
    text_copy(tc, name, text);
    return strcmp(text, wanted) == 0;
}

static MVMObject *self_in(MVMThreadContext *tc, const MVMFrame *frame) {
    const MVMStaticFrameBody *routine = frame ? &frame->static_info->body : NULL;
    for (MVMuint32 i = 0; routine && i < routine->num_lexicals; i++)
        if (routine->lexical_types[i] == MVM_reg_obj &&
            is_named(tc, routine->lexical_names_list[i], "self"))
            return frame->env[i].o;
    return NULL;
}

static const MVMP6opaqueREPRData *layout_of(const MVMObject *object) {
    bool has_attributes = object && REPR(object)->ID == MVM_REPR_ID_P6opaque && IS_CONCRETE(object);
    return has_attributes ? STABLE(object)->REPR_data : NULL;
}

static MVMObject *attribute(MVMThreadContext *tc, MVMObject *object, const char *name) {
    const MVMP6opaqueREPRData *layout = layout_of(object);
    for (const MVMP6opaqueNameMap *map = layout ? layout->name_to_index_mapping : NULL;
         map && map->class_key; map++)
        for (MVMuint32 i = 0; i < map->num_attrs; i++)
            if (is_named(tc, map->names[i], name) && !layout->flattened_stables[map->slots[i]])
                return MVM_p6opaque_read_object(tc, object,
                                                layout->attribute_offsets[map->slots[i]]);
    return NULL;
}

void thread_name_of(MVMThreadContext *tc, const MVMCode *entry, char name[TEXT_SIZE]) {
    *name = '\0';
    if (!is_named(tc, entry->body.sf->body.name, "THREAD-ENTRY"))
        return;
    MVMObject *container = attribute(tc, self_in(tc, entry->body.outer), "$!name");
    MVMObject *contents = attribute(tc, container, "$!value");
    MVMObject *value = contents ? contents : container;
    if (layout_of(value) && layout_of(value)->unbox_str_slot >= 0)
        text_copy(tc, MVM_repr_get_str(tc, value), name);
    if (strcmp(name, "<anon>") == 0)
        *name = '\0';
}
