#pragma once

#include "engine/cel/library.h"
#include "engine/cel/syntax.h"

namespace berth::cel {

// Runs a checked expression. The result means nothing if the meter is spent.
Value Evaluate(const Expr& expr, const Value& device, Meter& meter);

}  // namespace berth::cel
