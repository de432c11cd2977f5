/* Tuning contexts, for the library's own launches. Each call is about this thread's innermost. */
#ifndef BRIM_TUNE_CONTEXT_H
#define BRIM_TUNE_CONTEXT_H

#include "tune/tuner.h"

/* Whether there is room for this many more contexts and inputs. The rest take that for granted. */
bool brim_context_has_room(int32_t contexts, int32_t inputs);

/* The values are declared inputs. */
void brim_context_begin(brim_queue *queue, const brim_variable_value *inputs, int32_t count);

/* With a `verdict`, the asker keeps the records, and the built-in tuner heeds only the inputs of
 * this context. */
void brim_context_request(brim_variable_value *outputs, int32_t count, tuner_verdict *verdict);

/* Values that made the work fail count as the worst. */
void brim_context_end(bool failed);

#endif
