#include "tests/cel/selecting.h"

namespace berth::cel {
namespace {

TEST(CelDevice, HasItsDriverAttributesAndCapacity) {
  ExpectTrue({"device.driver == 'gpu.example.com'", "device.allowMultipleAllocations", "a.index == 3 && a.ecc",
              "a['model'] == 'A100'", "a.product.endsWith('GB')", "device.attributes['example.com'].numa == -1",
              "size(a) == 5 && size(c) == 1", "c.memory == quantity('81920Mi')",
              "device.capacity['example.com'].power == quantity('72.5')", ".device.driver != ''"});
  EXPECT_EQ(OutcomeWithNames("a.model == 'T4'"), "false");
}

TEST(CelDevice, AnUnknownDomainIsEmptyAndAnUnknownNameIsAnError) {
  ExpectTrue({"size(device.attributes['other']) == 0", "!('other' in device.attributes)", "has(a.model)",
              "!has(a.profile)", "!has(device.capacity['other'].memory)", "'memory' in c"});
  ExpectErrors({{"a.profile", "no such key: profile"}, {"device.attributes['other'].speed", "no such key: speed"}});
}

TEST(CelDevice, RefusesWhatIsNoVersionOrQuantity) {
  Device device("d", false);
  EXPECT_EQ(device.AddVersion("v", "1.2").message(), "No Major.Minor.Patch elements found");
  EXPECT_EQ(device.AddCapacity("q", "1Gii").message(), "unable to parse quantity's suffix");
  EXPECT_TRUE(*Selector::Compile("size(device.attributes) + size(device.capacity) == 0")->Matches(device));
  EXPECT_TRUE(CheckVersion("1.0.0-a.1+b").ok());
  EXPECT_FALSE(CheckVersion("v1.0.0").ok());
}

TEST(CelLanguage, ReadsEveryLiteral) {
  ExpectTrue({"0x1F == 31 && 7u == uint(7) && 0xFFU == 255u", "1e3 == 1000.0 && .5 == 0.5 && 2.5E-1 == 0.25",
              "-9223372036854775808 < 0 && 18446744073709551615u > 0u", "null == null",
              R"('\x41\101\u0041\U00000041' == "AAAA")", R"('\xe9' == 'é' && size(b'\xe9') == 1 && size(b'é') == 2)",
              R"(r'\d' == '\\d' && br'\n' == b'\\n')", "'''a\n'b''' == \"a\\n'b\"", R"(""""a""" == '"a' && '' == "")",
              R"('\U0001F600'.size() == 1)", "[1, 2,] == [1, 2] && {'a': 1,} == {'a': 1}", "true // a comment"});
}

TEST(CelLanguage, OperatorsBindAsSpecified) {
  ExpectTrue({"1 + 2 * 3 == 7", "10 - 4 - 3 == 3", "a.index -1 == 2", "-a.index * 2 == -6", "--3 == 3", "!!true",
              "true || false && false", "1 < 2 == true", "(false ? 1 : true ? 2 : 3) == 2", "1 + 1 in [2]",
              "-7 / 2 == -3 && -7 % 2 == -1", "7u / 2u == 3u && 7u % 2u == 1u", "1.0 / 0.0 > 1e308",
              "'a' + 'b' == 'ab' && b'a' + b'b' == b'ab' && [1] + [2] == [1, 2]", "false < true && 'Z' < 'a'"});
}

TEST(CelLanguage, NumbersCompareAcrossTypes) {
  ExpectTrue({"a.index == 3.0 && a.index == 3u && a.index != '3'", "-1 < 0u && 1 < 1.5 && 2u >= 2.0",
              "9223372036854775807 < 9223372036854775808u", "a.index in [3.0]", "{3u: true}[a.index]",
              "dyn([1, {'k': 2}]) == dyn([1.0, {'k': 2u}])", "0.0 / 0.0 != 0.0 / 0.0", "[5, 6][dyn(1.0)] == 6"});
}

TEST(CelLanguage, ArithmeticNeverWraps) {
  ExpectErrors({{"a.index * 4611686018427387904", "integer overflow"},
                {"9223372036854775807 + 1", "integer overflow"},
                {"-9223372036854775808 / -1", "integer overflow"},
                {"-9223372036854775808 % -1", "integer overflow"},
                {"-(-9223372036854775808)", "integer overflow"},
                {"0u - 1u", "unsigned integer overflow"},
                {"4294967296u * 4294967296u", "unsigned integer overflow"},
                {"1 / 0", "division by zero"},
                {"1u % 0u", "modulus by zero"},
                {"0.0 / 0.0 < 1.0", "NaN values cannot be ordered"}});
}

TEST(CelLanguage, Converts) {
  ExpectTrue({"int('-12') == -12 && int(-2.9) == -2 && int(5u) == 5", "uint('12') == 12u && uint(2.9) == 2u",
              "double('1e2') == 100.0 && double(a.index) == 3.0", "bool('True') && !bool('0')",
              "string(1.5) + string(2u) + string(true) + string(b'x') == '1.52truex'",
              "string(1000000.0) == '1e+06' && string(123456.0) == '123456'", "bytes('é') == b'\\303\\251'",
              "type(a.index) == int && type(a) == map && type(int) == type && type(a.?x) == optional_type"});
  ExpectErrors({{"int(a.model)", "type conversion error from 'string' to 'int'"},
                {"int(' 1')", "type conversion error from 'string' to 'int'"},
                {"double('1e999')", "type conversion error from 'string' to 'double'"},
                {"int(1e19)", "integer overflow"},
                {"int(9223372036854775808u)", "integer overflow"},
                {"uint(-1)", "unsigned integer overflow"},
                {"string(b'\\xff')", "invalid UTF-8 in bytes, cannot convert to string"}});
}

TEST(CelLanguage, ADecisiveTermAbsorbsAnErrorOnEitherSide) {
  ExpectTrue({"a.typo == 1 || true", "true || a.typo == 1", "!(a.typo == 1 && false)", "a.model || true",
              "true ? true : a.typo", "[0, 1].exists(n, 1 / n == 1)", "![0, 2].all(n, 1 / n == 1)",
              "cel.bind(unused, a.typo, true)"});
  ExpectErrors({{"a.first || false || a.second", "no such key: first"},
                {"a.model && true", "no such overload"},
                {"a.model ? 1 : 2", "no such overload"},
                {"[0, 1].all(n, 1 / n == 1)", "division by zero"},
                {"[0, 1].exists_one(n, 1 / n == 1)", "division by zero"}});
}

TEST(CelLanguage, AValueOfTheWrongTypeIsAnError) {
  ExpectErrors({{"a.model > 3", "no such overload"},
                {"a.index.startsWith('1')", "no such overload"},
                {"a.index.lowerAscii()", "no such overload: lowerAscii(int)"},
                {"a.driverVersion == '1.0.0'", "no such overload"},
                {"a.index.all(x, true)", "no such overload"},
                {"[1][a.index]", "index out of bounds: 3"},
                {"[1][-1]", "index out of bounds: -1"},
                {"{'T4': 1}[a.model]", "no such key: A100"},
                {"{[1]: 1}", "unsupported key type: list"},
                {"a.model",
                 "CEL result of type string could not be converted to bool: unsupported native conversion from string "
                 "to 'bool'"}});
}

TEST(CelLanguage, MacrosLoopOverListsAndMaps) {
  ExpectTrue({"[].all(x, false) && ![].exists(x, true)", "[1, 2].exists_one(x, x > 1) && ![2, 2].exists_one(x, x > 1)",
              "[1, 2, 3].map(x, x * 2) == [2, 4, 6]", "[1, 2, 3].map(x, x > 1, x * 2) == [4, 6]",
              "[1, 2, 3].filter(x, x != 2) == [1, 3]", "{'b': 1, 'a': 2}.map(k, k) == ['a', 'b']",
              "[[1], [2]].all(x, x.all(x, x > 0) && size(x) == 1)", "[5, 6].all(i, v, v == i + 5)",
              "{'a': 1}.exists(k, v, k == 'a' && v == 1)", "[5, 6].existsOne(i, v, i == 1)",
              "[5, 6].transformList(i, v, i > 0, i + v) == [7]", "[5, 6].transformMap(i, v, v * 2) == {0: 10, 1: 12}",
              "{'a': 1}.transformMapEntry(k, v, {v: k}) == {1: 'a'}",
              "['bb', 'c', 'a'].sortBy(s, size(s)) == ['c', 'a', 'bb']",
              "cel.bind(x, 1, cel.bind(x, x + 1, x) + x) == 3"});
  ExpectErrors({{"[1, 2].transformMapEntry(i, v, {'k': v})", "insert failed: key already exists"}});
}

TEST(CelLanguage, OptionalsStandForWhatMayBeMissing) {
  ExpectTrue({"a.?profile.orValue('none') == 'none'", "a[?'model'].value() == 'A100'", "!a.?profile.hasValue()",
              "a.?typo.or(a.?model) == optional.of('A100')", "a.?model.orValue(a.typo) == 'A100'",
              "!{'x': {'y': 1}}.?x.z.hasValue() && has({'x': {'y': 1}}.?x.y)", "[1][?1] == optional.none()",
              "a.?model.optMap(m, size(m)).value() == 4", "!a.?index.optFlatMap(i, [1][?i]).hasValue()",
              "[?a.?typo, ?a.?index] == [3]", "{?'k': a.?typo, ?'i': optional.of(1)} == {'i': 1}",
              "!optional.ofNonZeroValue('').hasValue()", "[1, 2].first().value() < [1, 2].last().value()",
              "optional.unwrap([a.?typo, a.?index]) == [3]"});
  ExpectErrors({{"a.?profile.value()", "optional.none() dereference"}});
}

TEST(CelLanguage, HasTimestampsAndDurations) {
  ExpectTrue({"timestamp('2024-02-29T23:30:00Z') + duration('1h') == timestamp('2024-03-01T01:30:00+01:00')",
              "timestamp(90) - timestamp(0) == duration('1m30s')", "string(duration('1500ms')) == '1.5s'",
              "string(timestamp(0) + duration('250ms')) == '1970-01-01T00:00:00.25Z'",
              "duration('90m').getHours() == 1",
              ("cel.bind(t, timestamp('2024-03-03T00:10:20Z'), [t.getFullYear(), t.getMonth(), t.getDate(), "
               "t.getDayOfWeek(), t.getDayOfYear(), t.getHours('-02:30')] == [2024, 2, 3, 0, 62, 21])")});
  ExpectErrors(
      {{"timestamp('9999-12-31T23:59:59Z') + duration('1s')", "timestamp overflow"},
       {"timestamp('9999-01-01T00:00:00Z') - timestamp(0)", "integer overflow"},
       {"timestamp(0).getHours('Europe/Oslo')", "unknown time zone Europe/Oslo; use UTC or an offset such as +01:00"}});
}

}  // namespace
}  // namespace berth::cel
