/* The log that BRIM_LOG=1 asks for. */
#ifndef BRIM_BASE_LOG_H
#define BRIM_BASE_LOG_H

/* Writes "brim: ", the text and a newline to stderr in one piece, or nothing if the log is off. */
void brim_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
