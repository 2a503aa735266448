// The shapes in which manifests come, and where errors in them are said to be.
#include <absl/strings/str_replace.h>

#include "schema/base/limits.h"
#include "schema/json/json.h"
#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

constexpr std::string_view kBlockPod = R"(apiVersion: v1
kind: Pod
metadata:
  name: cart
  annotations:
    note: "café 東京"
spec:
  containers:
  - name: main
    image: cart:1
    resources:
      requests:
        cpu: 0.5
        memory: 512Mi
)";

std::string Replaced(std::string_view text, const char* from, const char* to) {
  return absl::StrReplaceAll(ToAbsl(text), {{from, to}});
}

std::string JsonNode(std::string_view name) {
  return Cat(R"({"apiVersion":"v1","kind":"Node","metadata":{"name":")", name, "\"}}");
}

std::string AsUtf16(std::string_view utf8, bool big_endian) {
  std::string bytes = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (size_t i = 0; i < utf8.size();) {
    const auto lead = static_cast<unsigned char>(utf8[i++]);
    unsigned unit = lead < 0x80 ? lead : lead & (lead < 0xe0 ? 0x1f : 0x0f);
    while (i < utf8.size() && (utf8[i] & 0xc0) == 0x80) unit = unit << 6 | (utf8[i++] & 0x3f);
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Files, GiveTheSameObjectHoweverTheyWereSaved) {
  const ReadResult clean = ReadAll(kBlockPod);
  const std::string json = Json::Parse(kBlockPod)->ToJson(4);
  for (const std::string& text : {std::string(kBlockPod), json, Replaced(json, "    ", "\t")}) {
    for (const std::string& saved :
         {text, "\xEF\xBB\xBF" + text, Replaced(text, "\n", "\r\n"), Replaced(text, "\n", " \t\n"),
          AsUtf16(text, false), AsUtf16(text, true), "# shop\n---\n" + text + "\n---\n...\n", text + "\n# end"}) {
      const ReadResult result = ReadAll(saved);
      ASSERT_EQ(result.manifests.size(), 1) << saved;
      EXPECT_EQ(result.manifests[0].json, clean.manifests[0].json);
      EXPECT_EQ(result.manifests[0].object->digest, clean.manifests[0].object->digest);
    }
  }
}

TEST(Files, MayHoldManyObjects) {
  const std::string a = JsonNode("a");
  const std::string b = JsonNode("b");
  const std::string flow_b = "{apiVersion: v1, kind: Node, metadata: {name: b}}";
  const std::string untyped = R"([{"metadata":{"name":"a"}}, {"metadata":{"name":"b"}}])";
  for (const std::string& text :
       {a + b, Cat(a, "\n", b, "\n"), Cat(a, "\n---\n", b), Cat("[", a, ",", b, "]"), Cat("[", a, ",", flow_b, "]"),
        Cat("[", a, "]\n---\n", b), Cat("- ", a, "\n- ", flow_b),
        Cat(R"({"kind":"List","items":[)", a, ",", flow_b, "]}"), Cat(R"({"kind":"List","items":[)", a, "]}\n---\n", b),
        Cat("kind: List\nitems:\n- kind: List\n  items: [", a, "]\n- ", b),
        Cat(R"({"items":)", untyped, R"(,"apiVersion":"v1","kind":"NodeList"})"),
        Cat("apiVersion: v1\nitems: ", untyped, "\nkind: NodeList"),
        Cat("apiVersion: v1\nkind: NodeList\nitems: ", untyped),
        Cat("apiVersion: v1\nkind: NodeList\nitems: &all ", untyped),
        Cat("items:\n- &a ", a, "\n- {<<: *a, metadata: {name: b}}"),
        Cat(a, "\n---\n\xEF\xBB\xBF", "apiVersion: v1\nkind: Node\nmetadata: {name: b}")}) {
    EXPECT_THAT(NamesIn(text), ElementsAre("Node a", "Node b")) << text;
  }
  EXPECT_EQ(ReadAll(Cat("apiVersion: v1\nkind: NodeList\nitems: ", untyped)).manifests.at(0).json, a);
}

TEST(Files, AreCutAtSeparatorsAsKubectlCutsThem) {
  const std::string a = "apiVersion: v1\nkind: Node\nmetadata: {name: a}\n";
  const std::string b = Replaced(a, "name: a", "name: b");
  const std::string smiling = R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"a"},"x":"\ud83d\ude00"})";
  for (const std::string& text :
       {Cat("---# Source: a\n", a, "---# Source: b\n", b), Replaced(Cat(a, "---#\n", b), "\n", "\r\n"),
        Replaced(Cat("--- # a\n", a, "---\n", b), "\n", "\r"), Cat(smiling, "\n---\n", b),
        Cat(smiling, " # a\n---\n", b), Cat("%YAML 1.1\n# a\n---\n", a, "...\n%YAML 1.1\n---\n", b),
        Cat(a, "--- ", JsonNode("b")), Cat(JsonNode("a"), "\n--- ", JsonNode("b")),
        Cat(a, "\xEF\xBB\xBF# b\n---\n", b, "---"), Cat("\xEF\xBB\xBF", smiling, "\n\xEF\xBB\xBF", JsonNode("b"))}) {
    EXPECT_THAT(NamesIn(text), ElementsAre("Node a", "Node b")) << text;
  }
  EXPECT_THAT(ErrorOf(Cat(a, "---# Source: b\n", Replaced(b, "name: b", "name: B"))), StartsWith("f:7:18: "));
  EXPECT_THAT(ErrorOf(Cat(a, "---\n", JsonNode("B"))), StartsWith("f:5:53: "));
}

TEST(Files, ThatOnlyKubectlCanReadAreRefusedWithTheCause) {
  EXPECT_THAT(ErrorOf("a: 1\nb: \"it\\'s\"\n"), AllOf(StartsWith("f:2:"), HasSubstr("unknown escape character")));
  EXPECT_THAT(ErrorOf("a: 1\n# caf\xe9 \nb: 2\n"), AllOf(StartsWith("f:2:"), HasSubstr("must be UTF-8")));
}

TEST(Files, ABlockScalarAtTheEndHasItsNewline) {
  const std::string text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  a: |\n    line";
  for (const std::string& saved : {text, text + "\n", AsUtf16(text, false), AsUtf16(text, true)}) {
    EXPECT_THAT(ReadAll(saved).manifests.at(0).json, testing::EndsWith(R"("line\n"}})"));
  }
  EXPECT_THAT(ReadAll(Replaced(text, "|", "|-")).manifests.at(0).json, testing::EndsWith(R"("line"}})"));
}

TEST(Files, HugeNumbersAreReadBackFromEveryFormOfOutput) {
  const ReadResult first = ReadAll(ObjectText(
      "example.com/v1", "Meter",
      "spec: [123456789012345678901, -9223372036854775809, 18446744073709551615, '123456789012345678901', 1e300]"));
  const Manifest& meter = first.manifests.at(0);
  const Json json = *Json::Parse(meter.json);
  for (const std::string& text : {Cat(JsonNode("a"), "\n", meter.json), Cat(JsonNode("a"), "\n---\n", json.ToYaml()),
                                  Cat(JsonNode("a"), "\n{\"items\":[", json.ToJson(4), "]}")}) {
    const ReadResult again = ReadAll(text);
    ASSERT_EQ(again.manifests.size(), 2) << text;
    EXPECT_EQ(again.manifests[1].json, meter.json);
    EXPECT_EQ(again.manifests[1].object->digest, meter.object->digest);
  }
}

TEST(Limits, DoNotCountIndentation) {
  const std::string node = JsonNode("a");
  EXPECT_THAT(NamesIn(Cat("{", std::string(7 * kMaxObjectBytes, ' '), node.substr(1))), ElementsAre("Node a"));
}

TEST(Files, MayHoldNothing) {
  for (const char* text :
       {"", " \n", "# nothing\n---\n---\n", "[]", R"({"kind":"PodList","items":null})", "kind: List\nitems: []"}) {
    EXPECT_THAT(NamesIn(text), IsEmpty()) << text;
  }
}

TEST(Files, AnchorsOutliveTheItemsOfALongList) {
  std::string text = "items:\n";
  for (int i = 0; i < 2000; ++i) {
    text += Cat("- {apiVersion: v1, kind: Node, metadata: {name: n", i,
                ", labels: ", i % 700 ? "*l" : Cat("&l {from: n", i, "}"), "}}\n");
  }
  EXPECT_EQ(Listed(ReadAll(text).manifests.at(1999).object->metadata->labels), "from=n1400");
}

TEST(Errors, NameThePlaceObjectFieldAndCause) {
  constexpr std::string_view kRest =
      ": Pod default/cart: spec.containers[0].resources.requests.memory: \"512MB\" is not a quantity; did you mean "
      "512M or 512Mi?";
  const std::string yaml = Replaced(kBlockPod, "512Mi", "512MB");
  EXPECT_EQ(ErrorOf(yaml), Cat("f:14:17", kRest));
  const std::string json = Json::Parse(yaml)->ToJson(2);
  EXPECT_EQ(ErrorOf(json), Cat("f:18:23", kRest));
  EXPECT_EQ(ErrorOf(Cat("{\"items\": [\n", JsonNode("a"), ",\n", json, "]}")), Cat("f:20:23", kRest));
  EXPECT_EQ(ErrorOf(Cat(JsonNode("a"), "\n", json)), Cat("f:19:23", kRest));
}

TEST(Errors, NameWhatIsWrongWithTheText) {
  EXPECT_THAT(ErrorOf(Replaced(kBlockPod, "  name: cart", "\tname: cart")),
              AllOf(StartsWith("f:4:1: "), HasSubstr("not tabs")));
  EXPECT_THAT(ErrorOf(Replaced(kBlockPod, "é", "\xe9")), AllOf(StartsWith("f:6:"), HasSubstr("must be UTF-8")));
  EXPECT_THAT(ErrorOf(Replaced(kBlockPod, "cart:1", "{{ .Values.image }}")), HasSubstr("render it first"));
  EXPECT_THAT(ErrorOf(Cat(kBlockPod, kBlockPod)), AllOf(StartsWith("f:16:1: "), HasSubstr("\"---\" missing")));
  EXPECT_THAT(ErrorOf("{\n\"kind\": \"Pod\"\n\"metadata\": {}}"), StartsWith("f:3:1: invalid YAML or JSON"));
  EXPECT_THAT(ErrorOf(Cat(JsonNode("a"), "\n", JsonNode("b"), "\n{\"kind\": \"No")), StartsWith("f:3:"));
  EXPECT_THAT(ErrorOf(Cat(JsonNode("a"), "\n", JsonNode("b"), "\noops\n")), StartsWith("f:3:1: "));
  EXPECT_THAT(ErrorOf(Cat("[", JsonNode("a"), " ", JsonNode("b"), "]")), HasSubstr("invalid YAML or JSON"));
  EXPECT_THAT(ErrorOf(Cat("```yaml\n", kBlockPod, "```\n")), HasSubstr("Markdown fence"));
  EXPECT_THAT(ErrorOf("// edge\n" + JsonNode("a")), HasSubstr("JSON has no comments"));
  EXPECT_THAT(ErrorOf(Replaced(kBlockPod, "kind: ", "kind:\u00a0")), HasSubstr("no-break space"));
  EXPECT_THAT(ErrorOf(Replaced(kBlockPod, "  name: cart", "\u00a0 name: cart")), HasSubstr("no-break space"));
  EXPECT_THAT(ErrorOf(PodText("nodeName:\u00a0a")), HasSubstr("no-break space"));
  EXPECT_THAT(ErrorOf("just words"), HasSubstr("expected a Kubernetes object"));
}

TEST(Files, TheLastOfARepeatedKeyCounts) {
  for (const char* text :
       {"apiVersion: v1\nkind: Node\nmetadata: {name: a,\nname: b}",
        "{\"apiVersion\": \"v1\",\n\"kind\": \"Node\",\n\"metadata\": {\"name\": \"a\",\n\"name\": \"b\"}}"}) {
    const ReadResult result = ReadAll(text);
    EXPECT_EQ(result.manifests.at(0).json, JsonNode("b"));
    EXPECT_THAT(result.warnings,
                ElementsAre("f:4:1: Node b: metadata.name: given more than once; the last one counts"));
  }
}

TEST(Digest, IgnoresOnlyHeartbeats) {
  const auto digest = [](std::string_view metadata, std::string_view condition) {
    return ReadOne(ObjectText("v1", "Node", Cat("status: {conditions: [{", condition, "}]}"), metadata)).digest;
  };
  const uint64_t plain = digest("", "type: Ready, status: 'True'");
  EXPECT_EQ(digest("resourceVersion: '9', managedFields: [{}]",
                   "status: 'True', type: Ready, lastHeartbeatTime: t, lastProbeTime: t"),
            plain);
  EXPECT_NE(digest("", "type: Ready, status: 'False'"), plain);
  EXPECT_NE(digest("", "status: Ready, type: 'True'"), plain);
  EXPECT_NE(digest("labels: {resourceVersion: a}", "type: Ready, status: 'True'"),
            digest("labels: {}", "type: Ready, status: 'True'"));
  // A null label is an empty one, which a selector can see.
  EXPECT_NE(digest("labels: {edge: null}", ""), digest("labels: {}", ""));
}

TEST(Limits, AreRefusedByName) {
  const auto config_map = [](std::string_view extra) {
    return Cat(R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"},"more":)", extra, "}");
  };
  const auto nested = [&](size_t depth) { return config_map(Repeated("[", depth) + Repeated("]", depth)); };
  for (const char* format : {"", "--- "}) {
    EXPECT_THAT(NamesIn(format + nested(kMaxNesting - 1)), ElementsAre("ConfigMap c"));
    EXPECT_THAT(ErrorOf(format + nested(kMaxNesting)), HasSubstr("deeper than the limit of 100"));
    EXPECT_THAT(ErrorOf(format + nested(200'000)), HasSubstr("deeper than the limit of 100"));
    EXPECT_THAT(NamesIn(format + config_map(Cat("\"", std::string(kMaxObjectBytes - 100, 'a'), "\""))),
                ElementsAre("ConfigMap c"));
    EXPECT_THAT(ErrorOf(format + config_map(Cat("\"", std::string(kMaxObjectBytes, 'a'), "\""))),
                HasSubstr("limit of 3 MiB"));
  }
  EXPECT_THAT(ErrorOf(WorkloadText("v1", "ReplicationController", "replicas: 150001")), HasSubstr("limit of 150000"));
  EXPECT_THAT(ErrorOf(Cat("[", Repeated("{},", kMaxObjects), "{}]")), HasSubstr("limit of 1000000"));
  std::string resources;
  for (int i = 0; i < 32; ++i) resources += Cat("example.com/r", i, ": 1, ");
  EXPECT_THAT(NamesIn(PodText("", Cat("resources: {limits: {", resources, "}}"))), ElementsAre("Pod x"));
  EXPECT_THAT(ErrorOf(PodText("overhead: {cpu: 1}", Cat("resources: {limits: {", resources, "}}"))),
              HasSubstr("limit of 32"));
  EXPECT_THAT(ErrorOf(Cat("{apiVersion: a.b/v1, kind: K, metadata: {name: ", std::string(254, 'a'), "}}")),
              HasSubstr("at most 253"));
}

TEST(Limits, HoldThroughAliases) {
  std::string wide = "a0: &a0 [x]\n";
  std::string deep = wide;
  for (int i = 1; i < 200; ++i) {
    wide += Cat("a", i, ": &a", i, " [", Repeated(Cat("*a", i - 1, ","), 9), "]\n");
    deep += Cat("a", i, ": &a", i, " [*a", i - 1, "]\n");
  }
  EXPECT_THAT(ErrorOf(wide), HasSubstr("limit of 3 MiB"));
  EXPECT_THAT(std::string(Json::Parse(wide).status().message()), HasSubstr("aliases expand"));
  EXPECT_THAT(ErrorOf(deep), HasSubstr("deeper than the limit"));
  const std::string big = ObjectText("v1", "ConfigMap", Cat("data: {a: ", std::string(1 << 20, 'a'), "}"));
  EXPECT_THAT(ErrorOf(Cat("items:\n- &a ", big, Repeated("\n- *a", 40))), HasSubstr("aliases expand"));
}

TEST(Limits, WarningsAreCountedPastAHundred) {
  const ReadResult result = ReadAll(Repeated(PodText("nodeSelecter: {}") + "\n---\n", 130), kOnlyWarn);
  EXPECT_EQ(result.warnings.size(), 101);
  EXPECT_EQ(result.warnings.back(), "f: and 30 more warnings");
}

}  // namespace
}  // namespace berth::schema
