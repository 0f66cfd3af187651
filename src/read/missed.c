#include "read/missed.h"

#include "read/limits.h"

static void read_sentences(draft_profile *draft, vms__span payload) {
    for (vms__span row; limits_fit(draft->index) && vms__take_row(&payload, &row);) {
        const char *text = draft_text(draft, vms__take_span(&row), LIMIT_TEXT_BYTES);
        rows_put(&draft->notes,
                 &(model_note){.text = text, .is_error = true, .process = MODEL_NONE});
    }
}

void read_missed(draft_profile *draft) {
    ROWS_EACH(const file_stream, stream, &draft->index->streams)
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    if (chunk->header.type == VMS__CHUNK_MISSED)
        read_sentences(draft, chunk->payload);
}
