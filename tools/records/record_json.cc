// Walks records by the schema's reflection data, so that a new field shows without a change here.

#include "tools/records/record_json.h"

#include <flatbuffers/reflection.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/flat.h"
#include "tools/output/manifests.h"
#include "tools/records/reflected_bfbs_generated.h"

namespace berth::cli {
namespace {

using schema::Json;

const reflection::Schema& StoredSchema() { return *reflection::GetSchema(fb::HeaderBinarySchema::data()); }

const reflection::Object& TableNamed(std::string_view name) {
  return *StoredSchema().objects()->LookupByKey(Cat("berth.fb.", name).c_str());
}

const reflection::EnumVal* EnumValue(const reflection::Type& type, int64_t value) {
  return type.index() < 0 ? nullptr : StoredSchema().enums()->Get(type.index())->values()->LookupByKey(value);
}

Json IntegerJson(const reflection::Type& type, reflection::BaseType base, int64_t value) {
  if (base == reflection::Bool) return value != 0;
  if (const reflection::EnumVal* named = EnumValue(type, value)) return named->name()->str();
  return base == reflection::ULong ? Json(static_cast<uint64_t>(value)) : Json(value);
}

Json TableJson(const reflection::Object& type, const flatbuffers::Table& table);

Json VectorJson(const reflection::Field& field, const flatbuffers::Table& table) {
  const reflection::Type& type = *field.type();
  const flatbuffers::VectorOfAny& vector = *flatbuffers::GetFieldAnyV(table, field);
  if (const auto* nested = field.attributes() ? field.attributes()->LookupByKey("nested_flatbuffer") : nullptr) {
    if (nested->value()->str() == "DevicePromise" &&
        VerifiedNested<fb::DevicePromise>(flatbuffers::GetFieldV<uint8_t>(table, field)) == nullptr) {
      return "malformed";
    }
    return TableJson(TableNamed(nested->value()->str()), *flatbuffers::GetAnyRoot(vector.Data()));
  }
  Json items = Json::Array();
  for (size_t i = 0; i < vector.size(); ++i) {
    if (type.element() == reflection::Obj) {
      items.Append(TableJson(*StoredSchema().objects()->Get(type.index()),
                             *flatbuffers::GetAnyVectorElemPointer<const flatbuffers::Table>(&vector, i)));
    } else if (type.element() == reflection::String) {
      items.Append(flatbuffers::GetAnyVectorElemPointer<const flatbuffers::String>(&vector, i)->str());
    } else {
      items.Append(IntegerJson(type, type.element(), flatbuffers::GetAnyVectorElemI(&vector, type.element(), i)));
    }
  }
  return items;
}

Json UnionJson(const reflection::Object& parent, const reflection::Field& field, const flatbuffers::Table& table) {
  const reflection::Field& tag = *parent.fields()->LookupByKey((field.name()->str() + "_type").c_str());
  const reflection::EnumVal* member = EnumValue(*field.type(), flatbuffers::GetAnyFieldI(table, tag));
  // The verifier passes over a member that it does not know.
  if (member == nullptr || member->value() == 0) return {};
  return TableJson(*StoredSchema().objects()->Get(member->union_type()->index()),
                   *flatbuffers::GetFieldT(table, field));
}

Json FieldJson(const reflection::Object& parent, const reflection::Field& field, const flatbuffers::Table& table) {
  const reflection::Type& type = *field.type();
  switch (type.base_type()) {
    case reflection::String:
      return flatbuffers::GetFieldS(table, field)->str();
    case reflection::Vector:
      return VectorJson(field, table);
    case reflection::Obj:
      return TableJson(*StoredSchema().objects()->Get(type.index()), *flatbuffers::GetFieldT(table, field));
    case reflection::Union:
      return UnionJson(parent, field, table);
    default:
      return IntegerJson(type, type.base_type(), flatbuffers::GetAnyFieldI(table, field));
  }
}

// FlatBuffers does not store a field that has its default. For an enum, such as an effect's type Bind, show it anyway.
bool ShowsDefault(const reflection::Field& field) {
  if (!flatbuffers::IsInteger(field.type()->base_type())) return false;
  const reflection::EnumVal* value = EnumValue(*field.type(), field.default_integer());
  return value != nullptr && value->name()->str() != "Unset" && value->name()->str() != "None";
}

Json TableJson(const reflection::Object& type, const flatbuffers::Table& table) {
  std::vector<const reflection::Field*> fields(type.fields()->begin(), type.fields()->end());
  std::ranges::sort(fields, {}, &reflection::Field::id);
  Json json = Json::Object();
  for (const reflection::Field* field : fields) {
    if (field->deprecated() || !(table.CheckField(field->offset()) || ShowsDefault(*field))) continue;
    json[field->name()->str()] = FieldJson(type, *field, table);
  }
  return json;
}

template <typename Record>
absl::StatusOr<Json> VerifiedJson(std::string_view table_name, std::string_view value) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(value.data());
  const Record* record = Verified<Record>(value);
  if constexpr (std::is_same_v<Record, fb::PodRecord>) {
    const auto* shape = record != nullptr ? record->shape() : nullptr;
    if (shape != nullptr && !Verified<fb::PodShape>({reinterpret_cast<const char*>(shape->data()), shape->size()})) {
      record = nullptr;
    }
  }
  if (record == nullptr) {
    return absl::DataLossError(Cat("its ", value.size(), " bytes are not a valid ", table_name));
  }
  return TableJson(TableNamed(table_name), *flatbuffers::GetAnyRoot(bytes));
}

absl::StatusOr<Json> DecodedRecord(Family family, std::string_view key, std::string_view value) {
  switch (family) {
    case Family::kDefault:
      if (key == "header") return VerifiedJson<fb::Header>("Header", value);
      if (key == "settings") return VerifiedJson<fb::Settings>("Settings", value);
      return absl::DataLossError("this release knows no such key");
    case Family::kPods:
      return VerifiedJson<fb::PodRecord>("PodRecord", value);
    case Family::kBindings:
      return VerifiedJson<fb::Binding>("Binding", value);
    case Family::kAssumed:
      return VerifiedJson<fb::Assumed>("Assumed", value);
    case Family::kNominated:
      return VerifiedJson<fb::Nomination>("Nomination", value);
    case Family::kQueue:
      return VerifiedJson<fb::QueueEntry>("QueueEntry", value);
    case Family::kEffects:
      return VerifiedJson<fb::Effect>("Effect", value);
    case Family::kTimers:
      return VerifiedJson<fb::Timer>("Timer", value);
    case Family::kHistory:
      return VerifiedJson<fb::History>("History", value);
    case Family::kManifests: {
      // The parser's own message could quote a Secret.
      absl::StatusOr<Json> manifest = Json::Parse(value);
      return manifest.ok() ? manifest : absl::DataLossError(Cat("its ", value.size(), " bytes are not JSON"));
    }
    default:
      return VerifiedJson<fb::Object>("Object", value);
  }
}

}  // namespace

absl::StatusOr<Json> RecordJson(Family family, std::string_view key, std::string_view value) {
  BERTH_ASSIGN_OR_RETURN(Json json, DecodedRecord(family, key, value));
  HideSecretData(json);
  return json;
}

}  // namespace berth::cli
