#pragma once

#include "berth/batch.h"

namespace berth::cli {

// Says what applying objects did.
void PrintApplied(const CommitResult& result);

}  // namespace berth::cli
