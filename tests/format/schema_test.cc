// The changes to a schema that break stored records, and that `flatc --conform` lets through.
#include <absl/strings/str_replace.h>
#include <flatbuffers/idl.h>
#include <flatbuffers/util.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/crash/simulation/basics.h"

namespace berth::test {
namespace {

constexpr const char* kFrozen = BERTH_TESTS_DIR "/format/format-1";

// Both files as one text.
std::string SchemaIn(const std::string& folder) {
  std::string objects;
  std::string records;
  Require(flatbuffers::LoadFile((folder + "/objects.fbs").c_str(), false, &objects) &&
              flatbuffers::LoadFile((folder + "/records.fbs").c_str(), false, &records),
          "there is no schema in ", folder);
  return objects + absl::StrReplaceAll(records, {{"include \"objects.fbs\";", ""}});
}

std::string TypeOf(const flatbuffers::FieldDef& field) {
  const flatbuffers::Type& type = field.value.type;
  return Cat(type.base_type, " ", type.element, " ", type.struct_def != nullptr ? type.struct_def->name : "", " ",
             type.enum_def != nullptr ? type.enum_def->name : "", " ", field.value.offset, " ", field.value.constant,
             " ", field.IsOptional(), field.IsRequired());
}

void CompareTables(const flatbuffers::StructDef& was, const flatbuffers::StructDef* now,
                   std::vector<std::string>& faults) {
  if (now == nullptr) return faults.push_back(was.name + " is gone");
  for (const flatbuffers::FieldDef* field : was.fields.vec) {
    const flatbuffers::FieldDef* kept = now->fields.Lookup(field->name);
    if (kept == nullptr || TypeOf(*kept) != TypeOf(*field)) {
      faults.push_back(Cat(was.name, ".", field->name, kept == nullptr ? " is gone" : " has changed"));
    }
  }
  for (const flatbuffers::FieldDef* field : now->fields.vec) {
    if (field->IsRequired() && was.fields.Lookup(field->name) == nullptr) {
      faults.push_back(Cat(was.name, ".", field->name, " is new and required"));
    }
  }
}

std::vector<std::string> Incompatibilities(const std::string& frozen, const std::string& current) {
  flatbuffers::Parser was;
  flatbuffers::Parser now;
  const bool parsed = was.Parse(frozen.c_str()) && now.Parse(current.c_str());
  Require(parsed, was.error_, now.error_);
  std::vector<std::string> faults;
  for (const auto& [name, table] : was.structs_.dict) CompareTables(*table, now.structs_.Lookup(name), faults);
  for (const auto& [name, enumeration] : was.enums_.dict) {
    const flatbuffers::EnumDef* kept = now.enums_.Lookup(name);
    for (const flatbuffers::EnumVal* value : enumeration->Vals()) {
      const flatbuffers::EnumVal* same = kept == nullptr ? nullptr : kept->Lookup(value->name);
      if (same == nullptr || same->GetAsInt64() != value->GetAsInt64()) {
        faults.push_back(Cat(enumeration->name, ".", value->name, " is gone or has moved"));
      }
    }
  }
  return faults;
}

TEST(Schema, OnlyAddsToTheFrozenOne) {
  EXPECT_THAT(Incompatibilities(SchemaIn(kFrozen), SchemaIn(BERTH_SCHEMA_DIR)), testing::IsEmpty());
}

TEST(Schema, TheComparisonSeesWhatFlatcMisses) {
  const std::string frozen = SchemaIn(kFrozen);
  const auto after = [&](const char* from, const char* to) {
    return Incompatibilities(frozen, absl::StrReplaceAll(frozen, {{from, to}}));
  };
  using testing::ElementsAre;
  const char* binding = "table Binding { node: string; time: long; }";
  EXPECT_THAT(after(binding, "table Binding { node: string; }"), ElementsAre("Binding.time is gone"));
  EXPECT_THAT(after(binding, "table Binding { node: string (required); time: long; }"),
              ElementsAre("Binding.node has changed"));
  EXPECT_THAT(after(binding, "table Binding { node: string; time: long; by: string (required); }"),
              ElementsAre("Binding.by is new and required"));
  EXPECT_THAT(after("Backoff, Unschedulable }", "Backoff }"),
              ElementsAre("QueueName.Unschedulable is gone or has moved"));
  EXPECT_THAT(after(binding, "table Binding { node: string; time: long; by: string; }"), testing::IsEmpty());
}

}  // namespace
}  // namespace berth::test
