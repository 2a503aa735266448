// CEL selectors: each is compiled once however many objects have it, and evaluated once for each device.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "engine/cel/selector.h"
#include "engine/devices/inventory.h"

namespace berth::devices {

// Shares one value among all who ask with the same text. A value goes with its last user, which must be before this.
template <typename Value>
class Interner {
 public:
  // A new one is made as Value(text, id, arguments...). The text lasts as long as it does, and no id is used twice.
  template <typename... Arguments>
  std::shared_ptr<const Value> Intern(std::string_view text, Arguments&... arguments) {
    auto found = values_.find(text);
    if (found == values_.end()) found = values_.emplace(text, std::weak_ptr<const Value>()).first;
    std::shared_ptr<const Value> value = found->second.lock();
    if (value != nullptr) return value;
    value.reset(new Value(found->first, ++last_id_, arguments...), [this, found](const Value* unused) {
      delete unused;
      values_.erase(found);
    });
    found->second = value;
    return value;
  }

 private:
  std::map<std::string, std::weak_ptr<const Value>, std::less<>> values_;
  uint64_t last_id_ = 0;
};

class Expression {
 public:
  Expression(std::string_view text, uint64_t id) : text_(text), id_(id) {}

  std::string_view text() const { return text_; }
  // It is compiled when it is first needed, so that opening a store compiles nothing.
  const absl::StatusOr<cel::Selector>& compiled() const;
  // `subject` is made from the device if it is needed and is not there yet.
  // An error begins "CEL compile error" or "CEL runtime error", as in kube-scheduler.
  const absl::StatusOr<bool>& Matches(const Device& device, std::optional<cel::Device>& subject) const;

 private:
  std::string_view text_;
  uint64_t id_;
  mutable std::optional<absl::StatusOr<cel::Selector>> compiled_;
};

using Expressions = std::vector<std::shared_ptr<const Expression>>;

Expressions InternAll(Interner<Expression>& interner,
                      const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* texts);

}  // namespace berth::devices
