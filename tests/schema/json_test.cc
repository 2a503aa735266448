#include "schema/json/json.h"

#include <random>

#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

std::string AsJson(std::string_view text) {
  const absl::StatusOr<Json> json = Json::Parse(text);
  return json.ok() ? json->ToJson() : std::string(json.status().message());
}

Json RandomJson(std::mt19937& random, int depth) {
  const auto text = [&] {
    constexpr std::string_view kPieces[] = {
        "a", "yes",  "1", "e3", "0x1f", ":", " ",  "-",    "#",        "\n",           "\"",           "\\",
        "~", "null", ".", "_",  "<<",   "é", "😀", "\x1b", "\xc2\x85", "\xe2\x80\xa8", "\xef\xbb\xbf", "/",
        ",", "{",    "\t"};
    std::string pieces;
    for (size_t i = random() % 4; i > 0; --i) pieces += kPieces[random() % std::size(kPieces)];
    return pieces;
  };
  const size_t shape = random() % (depth == 0 ? 5 : 8);
  if (shape == 0) return random() % 2 ? Json() : Json(random() % 2 == 0);
  if (shape == 1) return Json(static_cast<int>(random() % 2000 - 1000) / 8.0);
  if (shape < 5) return text();
  Json json = shape == 5 ? Json::Array() : Json::Object();
  for (size_t i = random() % 4; i > 0; --i)
    (shape == 5 ? json.Append({}) : json[text()]) = RandomJson(random, depth - 1);
  return json;
}

TEST(Json, IsComposedAndWritten) {
  Json json = Json::Object({{"gone", 1}, {"b", true}});
  json["a"]["list"].Append(Json::Object({{"k", "007"}, {"f", 0.5}}));
  json["a"]["empty"] = Json::Array();
  json.Erase("gone");
  EXPECT_EQ(json.ToJson(), R"({"b":true,"a":{"list":[{"k":"007","f":0.5}],"empty":[]}})");
  EXPECT_EQ(json.ToYaml(), "b: true\na:\n  list:\n  - k: \"007\"\n    f: 0.5\n  empty: []\n");
  EXPECT_EQ(json.At("a").At("list").ToJson(2), "[\n  {\n    \"k\": \"007\",\n    \"f\": 0.5\n  }\n]");
  EXPECT_TRUE(json.At("b").AsBool());
  EXPECT_EQ(json.At("no").At("such").AsInt(7), 7);
}

TEST(Json, WritesAnyBytesAsHarmlessText) {
  EXPECT_EQ(Json("\x1b[2J\x7f\xc2\x9b é \xff").ToJson(), R"("\u001b[2J\u007f\u009b é \ufffd")");
}

TEST(Json, SurvivesBothFormats) {
  std::mt19937 random(3);
  for (int i = 0; i < 3000; ++i) {
    const Json json = RandomJson(random, 4);
    ASSERT_EQ(AsJson(json.ToJson(i % 3)), json.ToJson());
    ASSERT_EQ(AsJson(json.ToYaml()), json.ToJson()) << json.ToYaml();
  }
  const Json long_key = Json::Object({{std::string(2000, 'k'), Json::Object({{"a", 1}})}});
  EXPECT_EQ(AsJson(long_key.ToYaml()), long_key.ToJson());
}

TEST(Yaml, ScalarsAreThoseOfKubectl) {
  EXPECT_EQ(AsJson("[yes, Off, y, 'yes', yEs, ~, Null, !!str 1, !!int '2']"),
            R"([true,false,true,"yes","yEs",null,null,"1",2])");
  EXPECT_EQ(AsJson("[0644, 0o17, 0x1F, 0b11, 1_000, +1, -0, 089, 1.0, 1e3, .5, 1.10]"),
            "[420,15,31,3,1000,1,0,89,1,1000,0.5,1.1]");
  EXPECT_EQ(AsJson("[1.2.3, 100m, 2024-01-01, '1:30', 0x, 1e, -a]"),
            R"(["1.2.3","100m","2024-01-01","1:30","0x","1e","-a"])");
  EXPECT_EQ(AsJson("80: a\non: b\nc:\nd: |\n  1\n"), R"({"80":"a","true":"b","c":null,"d":"1\n"})");
}

TEST(Yaml, MergeKeysYieldToOwnKeysThenToEarlierMerges) {
  EXPECT_EQ(AsJson("- &a {p: 1, q: 1}\n- &b {q: 2, r: 2}\n- {p: 0, <<: [*a, *b]}\n- {'<<': 1}"),
            R"([{"p":1,"q":1},{"q":2,"r":2},{"p":0,"q":1,"r":2},{"<<":1}])");
  EXPECT_THAT(AsJson("<<: 1"), HasSubstr("<< takes a mapping"));
  EXPECT_THAT(AsJson("&a [*a]"), HasSubstr("no anchor \"a\""));
}

TEST(Json, ParsesOneDocument) {
  EXPECT_EQ(AsJson(R"({"a": "\ud83d\ude00", "items": [1]})"), R"({"a":"😀","items":[1]})");
  EXPECT_EQ(AsJson("{\"a\": 1} # remark\n---\n"), R"({"a":1})");
  EXPECT_THAT(AsJson("{} {}"), HasSubstr("one JSON or YAML document"));
}

}  // namespace
}  // namespace berth::schema
