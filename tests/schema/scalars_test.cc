#include "schema/base/scalars.h"

#include <random>
#include <set>

#include "schema/kinds.h"
#include "tests/schema/reading.h"

namespace berth::schema {
namespace {

TEST(Quantities, AreExactAndRoundUp) {
  const struct {
    const char* text;
    bool milli;
    int64_t value;
    int rounded_by = 0;
  } cases[] = {{"0", false, 0},
               {"100m", true, 100},
               {"0.1", true, 100},
               {".5", true, 500},
               {"2.", true, 2000},
               {"+3", true, 3000},
               {"1n", true, 1},
               {"1500u", true, 2},
               {"1k", false, 1000},
               {"1.5Gi", false, 1610612736},
               {"1.1Ki", false, 1127, 600},
               {"100m", false, 1, 900},
               {"0.9999", false, 1, 0},
               {"12e6", false, 12000000},
               {"1E3", false, 1000},
               {"5e-1", true, 500},
               {"1e-999999", false, 1, 999},
               {"0e999999", false, 0},
               {"1E", false, 1000000000000000000},
               {"7Ei", false, int64_t{7} << 60},
               {"9007199254740993", false, 9007199254740993},
               {"9223372036854775807", false, INT64_MAX},
               {"1.00000000000000000000000000000000000000001", true, 1001},
               {" 2Mi ", false, 2097152},
               {"-1.5", true, -1500}};
  for (const auto& test : cases) {
    const absl::StatusOr<Quantity> quantity = ParseQuantity(test.text, test.milli);
    ASSERT_TRUE(quantity.ok()) << quantity.status();
    EXPECT_EQ(quantity->value, test.value) << test.text;
    EXPECT_EQ(quantity->rounded_by, test.rounded_by) << test.text;
  }
}

TEST(Quantities, RefuseWhatIsMalformedOrTooLarge) {
  const auto message = [](const char* text, bool milli = false) {
    return std::string(ParseQuantity(text, milli).status().message());
  };
  for (const char* text : {"", ".", "Mi", "1.2.3", "1e", "1e1.5", "1e 3", "1Mi1", "--1", "0x10", "1ki"}) {
    EXPECT_THAT(message(text), HasSubstr("is not a quantity")) << text;
  }
  for (const char* text : {"8Ei", "9223372036854775808", "9223372036854775807.1", "1e19", "1e2000000000"}) {
    EXPECT_THAT(message(text), HasSubstr("too large")) << text;
  }
  EXPECT_THAT(message("10P", true), HasSubstr("too large"));
  EXPECT_EQ(message("512MB"), "\"512MB\" is not a quantity; did you mean 512M or 512Mi?");
  EXPECT_THAT(message("2 GiB"), HasSubstr("did you mean 2Gi?"));
  EXPECT_THAT(message("64K"), HasSubstr("did you mean 64k or 64Ki?"));
  EXPECT_THAT(message("2 cores", true), HasSubstr("did you mean 2?"));
  EXPECT_THAT(message("0,5", true), HasSubstr("use a point"));
}

TEST(Quantities, FormatToWhatParsesBack) {
  EXPECT_EQ(FormatAmount("cpu", 250), "250m");
  EXPECT_EQ(FormatAmount("cpu", 2000), "2");
  EXPECT_EQ(FormatAmount("memory", 512 << 20), "512Mi");
  EXPECT_EQ(FormatAmount("memory", 2000000000), "2G");
  EXPECT_EQ(FormatAmount("memory", 0), "0");
  EXPECT_EQ(FormatAmount("pods", 1024), "1024");
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto value = static_cast<int64_t>(random() % 100000 << random() % 46);
    EXPECT_EQ(ParseQuantity(FormatAmount("memory", value), false)->value, value);
    EXPECT_EQ(ParseQuantity(FormatAmount("cpu", value), true)->value, value);
  }
}

TEST(Times, FollowRfc3339AndGo) {
  EXPECT_EQ(*ParseTimestamp("2001-09-09T01:46:40Z"), 1000000000);
  EXPECT_EQ(*ParseTimestamp("2001-09-09T03:46:40.75+02:00"), 1000000000);
  EXPECT_EQ(FormatTimestamp(1000000000), "2001-09-09T01:46:40Z");
  for (const char* text : {"2001-09-09", "2001-02-30T00:00:00Z", "infinite-future", "2001-09-09T01:46:40.123"}) {
    EXPECT_FALSE(ParseTimestamp(text).ok()) << text;
  }
  EXPECT_EQ(*ParseDurationMs("1m30s"), 90000);
  EXPECT_EQ(*ParseDurationMs("1.5h"), 5400000);
  EXPECT_EQ(*ParseDurationMs("1us"), 1);
  for (const char* text : {"", "90", "1d", "inf", "99999999999h"}) EXPECT_FALSE(ParseDurationMs(text).ok()) << text;
}

TEST(StableHash, DependsOnEveryByteAndTheLength) {
  std::set<uint64_t> hashes;
  size_t count = 0;
  for (size_t size = 0; size <= 40; ++size) {
    for (size_t changed = 0; changed <= size; ++changed, ++count) {
      std::string bytes(size, '\0');
      if (changed < size) bytes[changed] = 1;
      hashes.insert(StableHash(bytes));
    }
  }
  EXPECT_EQ(hashes.size(), count);
}

// Stores hold these, so a release must not change them.
TEST(StableHash, IsFrozen) {
  EXPECT_EQ(StableHash("a berth for every pod"), 158753126486534232U);
  EXPECT_EQ(ReadOne(PodText("priority: 1, hostNetwork: true")).digest, 10466110154897614655U);
}

TEST(Kinds, HaveOneNameAcrossVersions) {
  EXPECT_EQ(CanonicalKind("extensions/v1beta1", "Deployment"), "Deployment");
  EXPECT_EQ(CanonicalKind("rbac.authorization.k8s.io/v1", "Role"), "Role");
  EXPECT_EQ(CanonicalKind("batch.volcano.sh/v1alpha1", "Job"), "Job.batch.volcano.sh");
  EXPECT_EQ(CanonicalKind("scheduling.k8s.io/v1alpha2", "PodGroup"), "PodGroup.scheduling.k8s.io");
  EXPECT_EQ(FamilyOf("Job"), Family::kWorkloads);
  EXPECT_EQ(FamilyOf("Job.batch.volcano.sh"), Family::kPolicies);
  EXPECT_EQ(RecordKey("Node", "", "a"), "a");
  EXPECT_EQ(RecordKey("Pod", "ns", "a"), "ns/a");
  EXPECT_EQ(RecordKey("Job", "ns", "a"), "Job/ns/a");
  EXPECT_EQ(ManifestKey("StorageClass", "default", "a"), "StorageClass//a");
}

TEST(Kinds, ResolveAsInKubectl) {
  const std::vector<std::string> stored = {"Job.batch.volcano.sh", "Proxy.example.com"};
  for (const char* word : {"Deployment", "deploy", "DEPLOYMENTS", "deployments.apps", "deployments.v1.apps"}) {
    EXPECT_THAT(ResolveKind(word, stored), ElementsAre("Deployment")) << word;
  }
  EXPECT_THAT(ResolveKind("storageclasses", stored), ElementsAre("StorageClass"));
  EXPECT_THAT(ResolveKind("jobs", stored), ElementsAre("Job"));
  EXPECT_THAT(ResolveKind("jobs.batch.volcano.sh", stored), ElementsAre("Job.batch.volcano.sh"));
  EXPECT_THAT(ResolveKind("proxies", stored), ElementsAre("Proxy.example.com"));
  EXPECT_THAT(ResolveKind("pg.scheduling.volcano.sh", stored), ElementsAre("PodGroup.scheduling.volcano.sh"));
  EXPECT_EQ(ResolveKind("podgroups", stored).size(), 7);
  for (const char* word : {"", "pods.apps", "nothing"}) EXPECT_THAT(ResolveKind(word, stored), IsEmpty()) << word;
}

TEST(LabelSelectors, ParseKubectlSyntax) {
  const auto selector = ParseLabelSelector("a=b, c != d,example.com/e in (f, g),h notin (i),!j,k,l>3,m=");
  ASSERT_TRUE(selector.ok()) << selector.status();
  std::string found;
  for (const auto& requirement : selector->match_expressions) {
    found += Cat(requirement->key, " ", fb::EnumNameOperator(requirement->op));
    for (const std::string& value : requirement->values) found += Cat(" <", value, ">");
    found += ";";
  }
  EXPECT_EQ(found,
            "a In <b>;c NotIn <d>;example.com/e In <f> <g>;h NotIn <i>;j DoesNotExist;k Exists;l Gt <3>;m In <>;");
  EXPECT_THAT(ParseLabelSelector(" ")->match_expressions, IsEmpty());
  for (const char* text : {"=b", "a=b,", "a in b", "a in (b", "a b", "!a=b", "a>x", "a=b c", "a=$"}) {
    EXPECT_FALSE(ParseLabelSelector(text).ok()) << text;
  }
}

}  // namespace
}  // namespace berth::schema
