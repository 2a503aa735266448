// Quantities as selectors see them: exact to a billionth, and with apimachinery's grammar and errors. The amounts in
// schema/base/scalars.h are narrower, and are rounded to what the scheduler counts in.
#pragma once

#include <string_view>

#include "engine/cel/value.h"

namespace berth::cel {

// A quantity or an error.
Value QuantityFromText(std::string_view text);

}  // namespace berth::cel
