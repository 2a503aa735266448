#include "schema/json/json.h"

#include <bit>
#include <random>

#include "schema/json/documents.h"
#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

std::string AsJson(std::string_view text) {
  const absl::StatusOr<Json> json = Json::Parse(text);
  return json.ok() ? json->ToJson() : std::string(json.status().message());
}

Json RandomJson(std::mt19937& random, int depth) {
  const auto text = [&] {
    constexpr std::string_view kPieces[] = {"a",
                                            "yes",
                                            "1",
                                            "e3",
                                            "0x1f",
                                            ":",
                                            " ",
                                            "-",
                                            "#",
                                            "\n",
                                            "\"",
                                            "\\",
                                            "~",
                                            "null",
                                            ".",
                                            "_",
                                            "<<",
                                            "é",
                                            "😀",
                                            "\x1b",
                                            "\xc2\x85",
                                            "\xe2\x80\xa8",
                                            "\xef\xbb\xbf",
                                            "/",
                                            ",",
                                            "{",
                                            "\t",
                                            "---",
                                            "...",
                                            "%",
                                            "e-400",
                                            "0",
                                            "b",
                                            "O",
                                            "n",
                                            "*",
                                            "&",
                                            "!",
                                            "|",
                                            "'",
                                            "?",
                                            "=",
                                            "\r",
                                            "\xff",
                                            "\xc2\xa0",
                                            "123456789012345678901",
                                            {"\0", 1}};
    std::string pieces;
    for (size_t i = random() % 4; i > 0; --i) pieces += kPieces[random() % std::size(kPieces)];
    return ValidUtf8(pieces);
  };
  const size_t shape = random() % (depth == 0 ? 5 : 8);
  if (shape == 0) return random() % 2 ? Json() : Json(random() % 2 == 0);
  if (shape == 1) {
    const uint64_t high = random();
    const uint64_t bits = high << 32 | random();
    const Json numbers[] = {static_cast<int>(bits % 2000 - 1000) / 8.0, bits, static_cast<int64_t>(bits),
                            std::bit_cast<double>(bits),
                            static_cast<double>(static_cast<int64_t>(bits)) * static_cast<double>(bits % 64)};
    return numbers[random() % std::size(numbers)];
  }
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
  EXPECT_EQ(Json("\x1b[2J\x7f\xc2\x9b é\xff").ToJson(), "\"\\u001b[2J\\u007f\\u009b é\uFFFD\"");
  EXPECT_EQ(Json::Object({{"\xff", "a\xc3"}}).ToYaml(), "\"\uFFFD\": \"a\uFFFD\"\n");
}

TEST(Text, AnyBytesBecomeValidUtf8) {
  EXPECT_EQ(ValidUtf8("é\xff東\xe6\x9d😀"), "é\uFFFD東\uFFFD\uFFFD😀");
  // An overlong form, and a surrogate.
  EXPECT_EQ(ValidUtf8("\xc0\xaf\xed\xa0\x80"), Repeated("\uFFFD", 5));
  EXPECT_EQ(Abridged(Repeated("東", 400)), Repeated("東", 341));
  EXPECT_EQ(Abridged(std::string(2000, '\x80')), Repeated("\uFFFD", 341));
  EXPECT_EQ(Abridged("no\xff"), "no\uFFFD");
}

TEST(Yaml, TextThatAnyReaderCouldTakeForSomethingElseIsQuoted) {
  for (const std::string& text :
       std::vector<std::string>{"1e-400", "1e400", "1E5", "0x" + std::string(40, 'f'), "0b" + std::string(70, '1'),
                                "0o" + std::string(30, '7'), "1_0", "1:30", "2024-01-01", "yEs", "nULL", "N", ".inf"}) {
    EXPECT_EQ(Json(text).ToYaml(), Cat("\"", text, "\"\n"));
  }
  EXPECT_EQ(Json("512Mi").ToYaml(), "512Mi\n");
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

TEST(Yaml, BinaryIsDecoded) {
  EXPECT_EQ(AsJson("a: !!binary aGk=\nb: !!binary |\n  aGVs\n  bG8=\nc: !!binary /w==\n"),
            "{\"a\":\"hi\",\"b\":\"hello\",\"c\":\"\uFFFD\"}");
  EXPECT_THAT(AsJson("!!binary a*"), HasSubstr("must be base64"));
}

TEST(Yaml, WhatIsWrittenLastWinsAMerge) {
  const auto merged = [](std::string_view mapping) {
    return Json::Parse(Cat("- &a {p: 1, q: 1}\n- &b {q: 2, r: 2}\n- ", mapping))->items().at(2).ToJson();
  };
  EXPECT_EQ(merged("{<<: *a, p: 0}"), R"({"p":0,"q":1})");
  EXPECT_EQ(merged("{p: 0, <<: *a}"), R"({"p":1,"q":1})");
  EXPECT_EQ(merged("{p: 0, <<: *a, p: 3}"), R"({"p":3,"q":1})");
  EXPECT_EQ(merged("{<<: *a, <<: *b}"), R"({"p":1,"q":2,"r":2})");
  EXPECT_EQ(merged("{<<: *a, q: 0, <<: *b}"), R"({"q":2,"p":1,"r":2})");
  EXPECT_EQ(merged("{q: 0, <<: [*a, *b]}"), R"({"q":1,"p":1,"r":2})");
  EXPECT_EQ(merged("{'<<': 1}"), R"({"<<":1})");
  EXPECT_THAT(AsJson("<<: 1"), HasSubstr("<< takes a mapping"));
  EXPECT_THAT(AsJson("&a [*a]"), HasSubstr("no anchor for this alias"));
}

TEST(ApiAnswer, OneBadObjectDoesNotFailItsPage) {
  const auto item = [](std::string_view name, std::string_view spec) {
    return Cat(R"({"metadata":{"name":")", name, R"(","generation":1},"spec":)", spec, "}");
  };
  std::vector<std::string> seen;
  const auto take = [&](const Json& object, const absl::Status& fault) {
    seen.push_back(Cat(object.At("metadata").At("name").text(), " ",
                       fault.ok() ? object.At("spec").ToJson() : std::string(fault.message())));
  };
  const std::string page = Cat(R"({"kind":"L","items":[)", item("a", "100000000000000000000"), ",",
                               item("b", Repeated("[", 5000) + Repeated("]", 5000)), ",", item("c", "1e999"), ",",
                               item("d", "{}"), R"(],"metadata":{"continue":"x"}})");
  EXPECT_EQ(ReadApiAnswer(page, take)->ToJson(), R"({"kind":"L","metadata":{"continue":"x"}})");
  EXPECT_THAT(seen, ElementsAre("a 1e+20", AllOf(StartsWith("b "), HasSubstr("deeper than the limit")),
                                AllOf(StartsWith("c "), HasSubstr("not valid JSON")), "d {}"));

  seen.clear();
  for (size_t size = 0; size < page.size(); size += 97) {
    EXPECT_EQ(ReadApiAnswer(page.substr(0, size), take).status().code(), absl::StatusCode::kDataLoss);
  }
  EXPECT_EQ(ReadApiAnswer(Cat(R"({"type":"ADDED","object":)", item("e", "1"), "}\n"), take)->ToJson(),
            R"({"type":"ADDED"})");
  EXPECT_THAT(seen, ElementsAre("e 1"));
}

TEST(Json, ParsesOneDocument) {
  EXPECT_EQ(AsJson(R"({"a": "\ud83d\ude00", "items": [1]})"), R"({"a":"😀","items":[1]})");
  EXPECT_EQ(AsJson("{\"a\": 1} # remark\n---\n"), R"({"a":1})");
  EXPECT_THAT(AsJson("{} {}"), HasSubstr("one JSON or YAML document"));
}

}  // namespace
}  // namespace berth::schema
