#pragma once

#include <string>
#include <variant>
#include <vector>

#include "berth/batch.h"
#include "schema/manifest/manifest.h"

namespace berth {

struct Batch::Contents {
  struct Apply {
    schema::Manifest manifest;
    std::string if_uid;
  };
  struct Delete {
    ObjectRef object;
    std::string if_uid;
    bool must_exist;
  };
  struct Settle {
    EffectId id;
    Outcome outcome;
    std::string reason;
  };
  using Change = std::variant<Apply, Delete, Settle>;

  std::vector<Change> changes;
  std::vector<std::string> warnings;
  absl::Status first_error;
};

}  // namespace berth
