#include "engine/devices/expressions.h"

#include <absl/strings/numbers.h>

namespace berth::devices {
namespace {

// Past this many, a device forgets the older half: expressions come and go with claims.
constexpr size_t kMostAnswers = 256;

// A version or a quantity that is malformed is left out. Only an API server's word lets one into the store.
cel::Device SubjectOf(const Device& device) {
  cel::Device subject(View(device.slice->spec->driver()), device.shareable());
  for (const fb::DeviceAttribute* attribute : Each(device.spec->attributes())) {
    const std::string_view name = View(attribute->name());
    const std::string_view value = View(attribute->value());
    if (attribute->type() == fb::AttributeType::Bool) {
      subject.AddBool(name, value == "true");
    } else if (attribute->type() == fb::AttributeType::String) {
      subject.AddString(name, value);
    } else if (attribute->type() == fb::AttributeType::Version) {
      subject.AddVersion(name, value).IgnoreError();
    } else if (int64_t number = 0; absl::SimpleAtoi(ToAbsl(value), &number)) {
      subject.AddInt(name, number);
    }
  }
  for (const fb::DeviceCapacity* capacity : Each(device.spec->capacity()))
    subject.AddCapacity(View(capacity->name()), View(capacity->value())).IgnoreError();
  return subject;
}

}  // namespace

const absl::StatusOr<cel::Selector>& Expression::compiled() const {
  if (!compiled_) compiled_.emplace(cel::Selector::Compile(text_));
  return *compiled_;
}

const absl::StatusOr<bool>& Expression::Matches(const Device& device, std::optional<cel::Device>& subject) const {
  for (const auto& [id, answer] : device.answers) {
    if (id == id_) return answer;
  }
  absl::StatusOr<bool> answer;
  if (!compiled().ok()) {
    answer = absl::InvalidArgumentError(Cat("CEL compile error: ", compiled().status().message()));
  } else {
    if (!subject) subject.emplace(SubjectOf(device));
    answer = compiled()->Matches(*subject);
    if (!answer.ok()) answer = absl::InvalidArgumentError(Cat("CEL runtime error: ", answer.status().message()));
  }
  if (device.answers.size() == kMostAnswers)
    device.answers.erase(device.answers.begin(), device.answers.begin() + kMostAnswers / 2);
  return device.answers.emplace_back(id_, std::move(answer)).second;
}

Expressions InternAll(Interner<Expression>& interner,
                      const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* texts) {
  Expressions expressions;
  for (const flatbuffers::String* text : Each(texts)) expressions.push_back(interner.Intern(View(text)));
  return expressions;
}

}  // namespace berth::devices
