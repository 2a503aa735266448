// Reading and writing FlatBuffers without a null check at every field.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/base/text.h"
#include "schema/objects_generated.h"
#include "schema/records_generated.h"

namespace berth {

inline std::string_view View(const flatbuffers::String* text) {
  return text == nullptr ? std::string_view() : std::string_view(text->c_str(), text->size());
}

// An absent vector reads as an empty one.
template <typename T>
const flatbuffers::Vector<T>& Each(const flatbuffers::Vector<T>* vector) {
  alignas(8) static constexpr flatbuffers::uoffset_t kEmpty[2] = {};
  return vector != nullptr ? *vector : *reinterpret_cast<const flatbuffers::Vector<T>*>(kEmpty);
}

// An absent table reads as one with no field set.
template <typename Table>
const Table& OrEmpty(const Table* table) {
  // A four-byte vtable of no fields, then a table that points back at it.
  alignas(8) static constexpr uint8_t kEmpty[8] = {4, 0, 4, 0, 4, 0, 0, 0};
  return table != nullptr ? *table : *reinterpret_cast<const Table*>(kEmpty + 4);
}

// Null if the bytes, which must be aligned, are not such a table.
template <typename Table>
const Table* Verified(std::string_view bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  return verifier.VerifyBuffer<Table>(nullptr) ? flatbuffers::GetRoot<Table>(bytes.data()) : nullptr;
}

using FlatLabels = flatbuffers::Vector<flatbuffers::Offset<fb::Label>>;

inline std::optional<std::string_view> FindLabel(const FlatLabels* labels, std::string_view key) {
  for (const fb::Label* label : Each(labels)) {
    if (View(label->key()) == key) return View(label->value());
  }
  return std::nullopt;
}

inline std::string_view BytesOf(const flatbuffers::FlatBufferBuilder& builder) {
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

// Leaves an empty string out of the table.
inline flatbuffers::Offset<flatbuffers::String> PutText(flatbuffers::FlatBufferBuilder& builder,
                                                        std::string_view text) {
  return text.empty() ? 0 : builder.CreateString(text.data(), text.size());
}

// The bytes of a verified fb::Object. They are too long for std::string's inline buffer, so they are aligned, and
// stay where they are when this is moved.
class StoredObject {
 public:
  StoredObject() = default;
  explicit StoredObject(std::string_view bytes) : bytes_(bytes) {}

  const fb::Object* operator->() const { return flatbuffers::GetRoot<fb::Object>(bytes_.data()); }
  const fb::ObjectMeta& metadata() const { return OrEmpty((*this)->metadata()); }
  std::string_view name() const { return View(metadata().name()); }
  std::string_view namespace_name() const { return View(metadata().namespace_name()); }
  std::string_view uid() const { return View(metadata().uid()); }
  std::string_view bytes() const { return bytes_; }

  template <typename Body>
  const Body& body() const {
    const bool matches = (*this)->body_type() == fb::BodyTraits<Body>::enum_value;
    return OrEmpty(matches ? static_cast<const Body*>((*this)->body()) : nullptr);
  }

 private:
  std::string bytes_;
};

// "namespace/name" in its two parts.
inline std::pair<std::string_view, std::string_view> SplitKey(std::string_view key) {
  const size_t slash = key.find('/');
  return {key.substr(0, slash), slash == std::string_view::npos ? std::string_view() : key.substr(slash + 1)};
}

}  // namespace berth
