#include "base/names.h"

#include <brim/parallel.h>

static const name_table operators = NAME_TABLE(
    "operator", [BRIM_OPERATOR_CUSTOM] = "custom", [BRIM_OPERATOR_SUM] = "sum",
    [BRIM_OPERATOR_PRODUCT] = "product", [BRIM_OPERATOR_MIN] = "min", [BRIM_OPERATOR_MAX] = "max",
    [BRIM_OPERATOR_ARGMIN] = "argmin", [BRIM_OPERATOR_ARGMAX] = "argmax",
    [BRIM_OPERATOR_AND] = "and", [BRIM_OPERATOR_OR] = "or", [BRIM_OPERATOR_XOR] = "xor");

static const name_table strategies =
    NAME_TABLE("strategy", [BRIM_STRATEGY_AUTO] = "auto", [BRIM_STRATEGY_ONE_PASS] = "one-pass",
               [BRIM_STRATEGY_MULTI_PASS] = "multi-pass", [BRIM_STRATEGY_ATOMIC] = "atomic");

const char *brim_operator_name(brim_operator op) {
    return brim_name_of(&operators, op);
}

brim_status brim_operator_from_name(const char *name, brim_operator *op) {
    return brim_name_parse(&operators, name, op);
}

const char *brim_strategy_name(brim_strategy strategy) {
    return brim_name_of(&strategies, strategy);
}

brim_status brim_strategy_from_name(const char *name, brim_strategy *strategy) {
    return brim_name_parse(&strategies, name, strategy);
}
