#include "tests/cel/selecting.h"

namespace berth::cel {
namespace {

TEST(CelLibrary, StringsCountCharacters) {
  ExpectTrue({"'a™b'.size() == 3 && 'a™b'.charAt(1) == '™' && 'a'.charAt(1) == ''", "'a™bc'.substring(1, 3) == '™b'",
              "'a™b'.substring(3) == ''", "'™a™a'.indexOf('a') == 1 && '™a™a'.indexOf('a', 2) == 3",
              "'™a™a'.lastIndexOf('a') == 3 && '™a™a'.lastIndexOf('a', 2) == 1", "'a'.indexOf('b') == -1",
              "'ab'.indexOf('') == 0 && 'ab'.lastIndexOf('') == 2", "'a™b'.reverse() == 'b™a'",
              "'Éa'.upperAscii() == 'ÉA' && 'ÉA'.lowerAscii() == 'Éa'", "' \\u2003a b\\u00a0\\n'.trim() == 'a b'",
              "'  '.trim() == ''", "a.product.contains(a.model) && !a.model.startsWith('B')"});
  ExpectErrors({{"'a'.charAt(2)", "index out of range: 2"},
                {"'a'.substring(-1)", "index out of range: -1"},
                {"'abc'.substring(2, 1)", "invalid substring range. start: 2, end: 1"}});
}

TEST(CelLibrary, StringsSplitJoinAndFormat) {
  ExpectTrue(
      {"'a,b,'.split(',') == ['a', 'b', '']", "'a,b,c'.split(',', 2) == ['a', 'b,c']", "'a'.split(',', 0) == []",
       "'a™'.split('') == ['a', '™'] && ''.split(',') == [''] && ''.split('') == []",
       "'aaa'.replace('a', 'b', 2) == 'bba' && 'aaa'.replace('aa', 'b') == 'ba'", "'a™'.replace('', '-') == '-a-™-'",
       "['a', 'b'].join('-') == 'a-b' && ['a', 'b'].join() == 'ab'", R"(strings.quote('a"\n') == r'"a\"\n"')",
       "'%s-%d %.2f%% %x %X %o %b'.format([a.model, a.index, 0.5, 255, 'z', 8, 5]) == 'A100-3 0.50% ff 7A 10 101'",
       R"('%s'.format([['a', 1, {'k': null}]]) == '["a", 1, {"k":null}]')"});
  ExpectErrors({{"'%d'.format([])", "index 0 out of range"},
                {"'%d'.format(['a'])", "error during formatting: %d cannot format string"},
                {"'%.999f'.format([1.0])", "a precision may be at most 100"},
                {"'%'.format([1])", "unexpected end of string"}});
}

TEST(CelLibrary, Patterns) {
  ExpectTrue({"a.product.matches('(?i)a100') && !a.product.matches('^A100')", "matches(a.product, a.model)",
              R"(a.product.find(r'\d+GB') == '80GB' && a.product.find('x') == '')",
              "a.product.findAll('[0-9]+') == ['100', '80']", "a.product.findAll('[0-9]+', 1) == ['100']",
              "'baa™'.findAll('a*') == ['', 'aa', '']", "'aa'.findAll('^a') == ['a']", "'™'.matches('^.$')"});
  ExpectErrors({{"a.product.matches('(' + a.model)", "error parsing regexp: \"missing ): (A100\""}});
}

TEST(CelLibrary, ListsAndSets) {
  ExpectTrue(
      {"[2, 1, 3].min() == 1 && [2, 1, 3].max() == 3 && ['b', 'a'].min() == 'a'", "[1, 2].sum() == 3 && [].sum() == 0",
       "[0.5, 1.0].sum() == 1.5", "[1, 1, 2].isSorted() && ![2, 1].isSorted()",
       "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(2) == -1",
       "[3, 1, 2].sort() == [1, 2, 3] && [1, 2].reverse() == [2, 1]", "[1, 2, 1].distinct() == [1, 2]",
       "[1, 2, 3].slice(1, 3) == [2, 3]", "[[1], [[2]]].flatten() == [1, [2]] && [[1], [[2]]].flatten(2) == [1, 2]",
       "lists.range(3) == [0, 1, 2]", "sets.contains([1, 2], [2, 2]) && !sets.contains([1], [2])",
       "sets.equivalent([1, 2], [2, 1, 1]) && !sets.equivalent([1, 2], [1])",
       "sets.intersects([1, 2], [2, 3]) && !sets.intersects([1], [])"});
  ExpectErrors({{"[].max()", "max called on empty list"},
                {"[1, a.model].max()", "no such overload"},
                {"[1, a.model].sum()", "no such overload"},
                {"[1, a.model].sort()", "list elements must have the same type"},
                {"['a', a.index].join()", "join: invalid input: int"},
                {"[9223372036854775807, 1].sum()", "integer overflow"},
                {"[1].slice(0, 2)", "cannot slice(0, 2), list is length 1"}});
}

TEST(CelLibrary, QuantitiesAreExact) {
  ExpectTrue(
      {"quantity('1.5Gi') == quantity('1536Mi') && quantity('1k') == quantity('1e3')",
       "quantity('1n').isLessThan(quantity('2n')) && quantity('0.1n') == quantity('1n')",
       "quantity('1E').compareTo(quantity('1Ei')) == -1", "c.memory.isGreaterThan(quantity('85G'))",
       "quantity('1').add(quantity('500m')).sub(2) == quantity('-0.5')", "sign(quantity('-1m')) == -1",
       "quantity('0').sign() == 0", "quantity('2k').asInteger() == 2000 && !quantity('1.5').isInteger()",
       "!quantity('10E').isInteger()", "quantity('72500m').asApproximateFloat() == 72.5",
       "quantity('100Ei').asInteger() == 9223372036854775807", "quantity('1e-2000000000') == quantity('1n')",
       "isQuantity('+1.') && !isQuantity('1.2.3') && !isQuantity('') && !isQuantity('1 ') && !isQuantity('1K')"});
  ExpectErrors({{"quantity('A100')",
                 "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"},
                {"quantity('T4')", "unable to parse quantity's suffix"},
                {"quantity('1.5').asInteger()", "cannot convert value to integer"},
                {"quantity('1e2000000000')", "the quantity is too large: the limit is 1e28"},
                {"quantity('9e27').add(quantity('9e27'))", "the quantity is too large: the limit is 1e28"}});
}

TEST(CelLibrary, VersionsHaveSemversOrder) {
  ExpectTrue(
      {("cel.bind(v, ['1.9.0', '1.10.0-2', '1.10.0-10', '1.10.0-a', '1.10.0-a.1', '1.10.0-b', '1.10.0', '2.0.0'], "
        "v.all(i, x, v.all(j, y, semver(x).isLessThan(semver(y)) == (i < j))))"),
       "a.driverVersion.isGreaterThan(semver('2.0.0-rc.2'))", "semver('1.0.0+a') == semver('1.0.0+b')",
       "cel.bind(v, semver('1.2.3'), [v.major(), v.minor(), v.patch()] == [1, 2, 3])",
       "semver('v01.2', true) == semver('1.2.0')",
       "isSemver('v1', true) && !isSemver('v1.0.0') && !isSemver('1.0.0-')"});
  ExpectErrors({{"semver('2.01.0')", "Minor number must not contain leading zeroes \"01\""},
                {"semver('1.0.x')", "Invalid character(s) found in patch number \"x\""},
                {"semver('1.0.0-01')", "Numeric PreRelease version must not contain leading zeroes \"01\""},
                {"semver('1-a', true)", "short version cannot contain PreRelease/Build meta data"}});
}

}  // namespace
}  // namespace berth::cel
