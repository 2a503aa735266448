// Whatever the reader accepts can be stored and read back, by any route.
#include <random>

#include "schema/base/limits.h"
#include "schema/kinds.h"
#include "schema/labels.h"
#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

// "@" stands for a list or a mapping of `count` copies of `element`, in which "#" stands for the copy's number.
struct Growable {
  std::string text;
  std::string_view element;

  std::string With(size_t count) const {
    const size_t mark = element.find('#');
    std::string elements;
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) elements += ',';
      elements += mark == std::string_view::npos ? std::string(element)
                                                 : Cat(element.substr(0, mark), i, element.substr(mark + 1));
    }
    return std::string(text).replace(text.find('@'), 1, elements);
  }
};

std::vector<Growable> Growables() {
  const std::string terms =
      "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [@]}}}";
  return {
      {ObjectText("v1", "Node", "status: {images: [@]}"), "{}"},
      {PodText(terms), "{}"},
      {WorkloadText("v1", "ReplicationController", "", terms), "{}"},
      {ObjectText("storage.k8s.io/v1", "StorageClass", "provisioner: p, allowedTopologies: [@]"), "{}"},
      {ObjectText("v1", "Node", "status: {capacity: {pods: 1, @}}"), "r#: 1"},
      {ObjectText("v1", "Namespace", "", "labels: {@}"), "l#: ''"},
      {PodText("", "resources: {limits: {@}}"), "a.b/r#: 1"},
      {PodText("", "", "annotations: {@}"), "a#: v"},
      {PodText("volumes: [@]"), "{name: v#}"},
      {ObjectText("naglfar.pingcap.com/v1", "PodGroup", "spec: {subGroups: {@}}"), "g#: {}"},
  };
}

void ExpectStorable(const Manifest& manifest) {
  const std::string packed = Packed(*manifest.object);
  ASSERT_NE(Verified<fb::Object>(packed), nullptr) << manifest.json.substr(0, 300);
  const absl::StatusOr<Manifest> again = ReadManifest(*Json::Parse(manifest.json), kStored);
  ASSERT_TRUE(again.ok()) << again.status();
  EXPECT_TRUE(again->json == manifest.json && Packed(*again->object) == packed) << manifest.json.substr(0, 300);
}

TEST(Storable, IsWhateverTheReaderAccepts) {
  std::mt19937 random(4);
  size_t accepted = 0;
  for (const Growable& growable : Growables()) {
    for (int bits = 1; bits <= 12; ++bits) {
      const absl::StatusOr<ReadResult> read = ReadManifests(growable.With(1 + random() % (1U << bits)), {});
      if (!read.ok()) {
        EXPECT_THAT(read.status().ToString(), HasSubstr("the limit of"));
        continue;
      }
      ++accepted;
      ExpectStorable(read->manifests.at(0));
    }
  }
  EXPECT_GT(accepted, 100);
}

// No table is shorter to spell than "{},", so this has the most that any object can.
TEST(Storable, IsAnObjectOfTheGreatestSizeWithTheMostTables) {
  const Growable node = {R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"x"},"status":{"images":[@]}})", "{}"};
  const size_t most = (kMaxObjectBytes - node.With(0).size() + 1) / 3;
  const std::string packed = Packed(ReadOne(node.With(most)));
  const fb::Object* object = Verified<fb::Object>(packed);
  ASSERT_NE(object, nullptr);
  EXPECT_EQ(object->body_as_Node()->images()->size(), most);
  EXPECT_GT(most, 1'000'000);
  EXPECT_EQ(Verified<fb::Object>(std::string_view(packed).substr(0, packed.size() / 2)), nullptr);
}

TEST(Storable, IsTheDeepestGroup) {
  const auto group = [](size_t depth) {
    return ObjectText("naglfar.pingcap.com/v1", "PodGroup",
                      Cat("spec: ", Repeated("{subGroups: {g: ", depth - 1), "{}", Repeated("}}", depth - 1)));
  };
  ExpectStorable(ReadAll(group(kMaxGroupNesting)).manifests.at(0));
  EXPECT_THAT(ErrorOf(group(kMaxGroupNesting + 1)), HasSubstr("the limit of 16"));
}

TEST(ReadManifest, ChecksAJsonAsItWouldItsText) {
  const auto error_of = [](const Json& json) {
    return std::string(ReadManifest(json, {.source = "f"}).status().message());
  };
  EXPECT_EQ(error_of(*Json::Parse(PodText("nodeSelecter: {}"))),
            "f: Pod default/x: spec.nodeSelecter: unknown field; did you mean nodeSelector?");
  EXPECT_EQ(error_of(Json()), "f: expected one Kubernetes object");
  EXPECT_EQ(error_of(*Json::Parse(Cat("[", PodText(), "]"))), "f: expected one Kubernetes object");

  Json pod = *Json::Parse(PodText());
  pod["metadata"]["annotations"]["a"] = "\xff";
  EXPECT_EQ(Packed(*ReadManifest(pod, {})->object), Packed(ReadOne(pod.ToJson())));
  Json* deepest = &pod;
  for (int depth = 1; depth <= kMaxNesting; ++depth) deepest = &(*deepest)["more"];
  EXPECT_EQ(error_of(pod), "");
  *deepest = Json::Array();
  EXPECT_THAT(error_of(pod), HasSubstr("deeper than the limit"));
  *deepest = std::string(kMaxObjectBytes, 'a');
  EXPECT_THAT(error_of(pod), HasSubstr("limit of 3 MiB"));
}

TEST(ReadManifest, SaysWhetherThereWasAStatus) {
  for (const auto& [fields, has_status] :
       {std::pair("", false), {"status: null", false}, {"status: {}", false}, {"status: {phase: Active}", true}}) {
    EXPECT_EQ(ReadAll(ObjectText("v1", "Namespace", fields)).manifests.at(0).has_status, has_status) << fields;
  }
}

TEST(KindTable, NamesEachKindAsItsManifestsAndUsersDo) {
  for (const Kind& kind : KnownKinds()) {
    EXPECT_EQ(CanonicalKind(kind.api_version, kind.name()), kind.kind);
    EXPECT_EQ(FindKind(kind.kind), &kind);
    EXPECT_THAT(ResolveKind(kind.plural, {}), testing::Contains(std::string(kind.kind)));
  }
  EXPECT_EQ(FindKind("Job.batch.volcano.sh"), nullptr);
}

TEST(Selectors, MatchAsInKubectl) {
  const std::string packed = Packed(ReadOne(PodText("", "", "labels: {app: a, rank: '7'}")));
  const FlatLabels* labels = Verified<fb::Object>(packed)->metadata()->labels();
  for (const char* text : {"", "app=a", "app in (b,a),rank", "zone!=z", "!zone", "rank>6", "rank<8"}) {
    EXPECT_TRUE(Selects(*ParseLabelSelector(text), labels)) << text;
  }
  for (const char* text : {"app=b", "app=a,zone", "app notin (a)", "!app", "rank>7", "rank<7", "app>0", "zone<1"}) {
    EXPECT_FALSE(Selects(*ParseLabelSelector(text), labels)) << text;
  }
}

}  // namespace
}  // namespace berth::schema
