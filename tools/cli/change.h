#pragma once

#include "berth/batch.h"
#include "schema/json/json.h"

namespace berth::cli {

// Says what applying objects did.
void PrintApplied(const CommitResult& result);
// Adds the member "pruned", if anything was.
void AddPruned(const CommitResult& result, schema::Json& json);

}  // namespace berth::cli
