/* Records of the kind "values": the answer to a request, by its inputs and its outputs' spaces. */
#ifndef BRIM_TUNE_VALUES_RECORD_H
#define BRIM_TUNE_VALUES_RECORD_H

#include "tune/record_book.h"
#include "tune/tuner.h"

/* Fills a value for each output, if a record has one that the output may take. */
bool brim_values_record_find(const record_book *book, const tuner_question *question,
                             brim_value *values);

/* The question's outputs hold the answer. */
void brim_values_record_save(const tuner_question *question, const tuner_verdict *verdict);

#endif
