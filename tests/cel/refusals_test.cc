#include "tests/cel/selecting.h"

namespace berth::cel {
namespace {

using ::testing::HasSubstr;

std::string Repeated(std::string_view text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

void ExpectRefusals(std::initializer_list<std::pair<std::string_view, std::string>> cases) {
  for (const auto& [expression, error] : cases) EXPECT_EQ(Outcome(expression), "refused: " + error) << expression;
}

TEST(CelRefusal, BadSyntaxHasALineAndAColumn) {
  ExpectRefusals({{"", "1:1: syntax error: expected a value, found the end"},
                  {"true &&\n  '™' = 'a'", "2:7: syntax error: unexpected \"=\"; did you mean ==?"},
                  {"(true", "1:6: syntax error: expected ')', found the end"},
                  {"true and false", "1:6: syntax error: expected an operator, found \"and\""},
                  {"device.", "1:8: syntax error: expected a name, found the end"},
                  {"'a' == 'a", "1:8: syntax error: the string has no closing quote"},
                  {R"('\d' == '')", R"(1:2: syntax error: invalid escape; write \\ for a backslash, or use r"...")"},
                  {"9223372036854775808 > 0", "1:1: the number is out of range"},
                  {"1e999 > 0.0", "1:1: the number is out of range"},
                  {"if", "1:1: 'if' is a reserved word"},
                  {"'\xff' == ''", "1:1: the expression is not valid UTF-8"}});
}

TEST(CelRefusal, AWrongNameOrTypeIsFoundBeforeAnyDevice) {
  ExpectRefusals(
      {{"devce.driver == ''", "1:1: undeclared reference to 'devce'; did you mean device?"},
       {"device.drivr == ''", "1:8: undefined field 'drivr'; did you mean driver?"},
       {"device.driver", "1:8: a selector must evaluate to bool, not string"},
       {"device.driver == 1", "1:15: found no matching overload for '_==_' applied to (string, int)"},
       {"device.capacity['d'].m > quantity('1')",
        "1:24: found no matching overload for '_>_' applied to (quantity, quantity); use compareTo, isLessThan or "
        "isGreaterThan"},
       {"device.attributes[1].x", "1:18: cannot index map(string, map(string, dyn)) with int"},
       {"true && 1", "1:9: expected bool, found int"},
       {"true ? true : 1", "1:6: the branches have different types: bool and int"},
       {"[1].all(x, true) && x", "1:21: undeclared reference to 'x'"},
       {"[1].all(1, true)", "1:9: expected the name of a variable"},
       {"[1].all(x)", "1:5: wrong number of arguments for the macro 'all'"},
       {"has(device.attributes['d'])", "1:1: has() takes a field, as in has(a.b); for a key, write \"b\" in a"},
       {"device.driver.matches('[a')", "1:23: error parsing regexp: \"missing ]: [a\""},
       {"duration('soon') > duration('1s')", "1:10: invalid duration argument"}});
}

TEST(CelRefusal, AMissingFunctionIsNamed) {
  ExpectRefusals(
      {{"url('http://a').getHost() == ''", "1:1: berth has no function 'url'"},
       {"format.dns1123Label().validate('a').hasValue()", "1:1: berth has no function 'format.dns1123Label'"},
       {"device.driver.startswith('a')", "1:15: berth has no function 'startswith'; did you mean startsWith?"}});
}

TEST(CelLimit, Length) {
  const std::string longest = "true" + Repeated(" ", kMaxExpressionBytes - 4);
  EXPECT_EQ(Outcome(longest), "true");
  EXPECT_EQ(Outcome(longest + " "), "refused: 1:10241: the expression has 10241 bytes, and may have at most 10240");
}

TEST(CelLimit, Depth) {
  EXPECT_EQ(Outcome(Repeated("(", kMaxDepth - 1) + "true" + Repeated(")", kMaxDepth - 1)), "true");
  EXPECT_EQ(Outcome(Repeated("false||", 1000) + "true"), "true");
  for (const std::string_view unit : {"(", "[", "{", "!", "-", "f(", "a?b:", "1+", "a.", "a[", "a||b&&("}) {
    EXPECT_THAT(Outcome(Repeated(unit, 1000) + "a"), HasSubstr("is nested more than 100 deep")) << unit;
  }
  const std::string wrap = "cel.bind(x, " + Repeated("[", 60) + "x" + Repeated("]", 60) + ", ";
  EXPECT_EQ(Outcome("cel.bind(x, 1, " + wrap + wrap + "x == x)))"), "error: a value is nested more than 100 deep");
}

TEST(CelLimit, LoopsThatCouldCostTooMuchAreRefused) {
  const auto nested = [](std::string_view range, int depth) {
    return Outcome(Repeated(std::string(range) + ".all(x, ", depth) + "true" + Repeated(")", depth));
  };
  const auto refused = HasSubstr("the estimated cost of the expression exceeds the limit of 1000000");
  EXPECT_EQ(nested("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]", 3), "true");
  EXPECT_THAT(nested("[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]", 7), refused);
  EXPECT_EQ(nested("device.attributes", 3), "true");
  EXPECT_THAT(nested("device.attributes", 4), refused);
  EXPECT_THAT(nested("lists.range(9223372036854775807)", 1), refused);
  EXPECT_THAT(Outcome(Repeated(R"(''.matches(r'\pL{20}') || )", 300) + "true"),
              HasSubstr("cost of compiling the patterns"));
}

TEST(CelLimit, WorkThatGrowsIsStoppedAndCannotBeAbsorbed) {
  const std::string cancelled = "error: operation cancelled: actual cost limit exceeded";
  for (const std::string_view growth :
       {"x + x", "[x, x]", "{1: x, 2: x}", "x.replace('', x)", "'%s'.format([[x, x]])"}) {
    const std::string doubled =
        Repeated("cel.bind(x, " + std::string(growth) + ", ", 40) + "x == x" + Repeated(")", 40);
    EXPECT_EQ(Outcome("cel.bind(x, device.driver, " + doubled + ") || true"), cancelled) << growth;
  }
  EXPECT_EQ(OutcomeWithNames("size(lists.range(a.index * 1000000000000)) > 0"), cancelled);
  EXPECT_EQ(OutcomeWithNames("cel.bind(l, lists.range(a.index * 1000), sets.contains(l, l))"), cancelled);
  EXPECT_EQ(OutcomeWithNames("cel.bind(l, lists.range(a.index * 1000), l.all(x, l.all(y, x + y >= 0)))"), cancelled);
}

}  // namespace
}  // namespace berth::cel
