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

// Null if the bytes, which must be aligned, are not such a table. A PodRecord's nested shape is not looked into:
// verify it as a PodShape of its own, since FlatBuffers would apply its default limits there.
template <typename Table>
const Table* Verified(std::string_view bytes) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return nullptr;
  flatbuffers::Verifier::Options options;
  // The default is a million tables, which a manifest within berth's limits can exceed. A table takes at least four
  // bytes, so this passes every sound buffer and still bounds the work on a damaged one.
  options.max_tables += static_cast<flatbuffers::uoffset_t>(bytes.size() / 4);
  options.check_nested_flatbuffers = false;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), options);
  return verifier.VerifyBuffer<Table>(nullptr) ? flatbuffers::GetRoot<Table>(bytes.data()) : nullptr;
}

using FlatLabels = flatbuffers::Vector<flatbuffers::Offset<fb::Label>>;

// The value of an annotation that is `elided` reads as empty.
inline std::optional<std::string_view> FindLabel(const FlatLabels* labels, std::string_view key) {
  for (const fb::Label* label : Each(labels)) {
    if (View(label->key()) == key) return View(label->value());
  }
  return std::nullopt;
}

inline std::string_view BytesOf(const flatbuffers::FlatBufferBuilder& builder) {
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

inline std::string_view BytesOf(const flatbuffers::Vector<uint8_t>* nested) {
  return {reinterpret_cast<const char*>(Each(nested).data()), Each(nested).size()};
}

template <typename Table>
const Table* VerifiedNested(const flatbuffers::Vector<uint8_t>* nested) {
  const bool aligned = nested != nullptr && reinterpret_cast<uintptr_t>(nested->data()) % 8 == 0;
  return aligned ? Verified<Table>(BytesOf(nested)) : nullptr;
}

// Leaves an empty string out of the table.
inline flatbuffers::Offset<flatbuffers::String> PutText(flatbuffers::FlatBufferBuilder& builder,
                                                        std::string_view text) {
  return text.empty() ? 0 : builder.CreateString(text.data(), text.size());
}

// Owns the bytes of a verified fb::Object. They never fit std::string's inline buffer, so they are on the heap: aligned
// as FlatBuffers needs, and views into them survive a move of this object.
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

inline std::string ManifestKeyOf(const StoredObject& object) {
  return Cat(View(object->kind()), "/", object.namespace_name(), "/", object.name());
}

// Null if the object has no controller.
inline const fb::OwnerReference* ControllerOf(const StoredObject& object) {
  for (const fb::OwnerReference* owner : Each(object.metadata().owner_references())) {
    if (owner->controller()) return owner;
  }
  return nullptr;
}

// "namespace/name" in its two parts.
inline std::pair<std::string_view, std::string_view> SplitKey(std::string_view key) {
  const size_t slash = key.find('/');
  return {key.substr(0, slash), slash == std::string_view::npos ? std::string_view() : key.substr(slash + 1)};
}

}  // namespace berth
