#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tools/kube/api/connection.h"
#include "tools/kube/api/proxy.h"
#include "tools/kube/api/settings.h"

namespace berth::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string FaultIn(const std::string& configuration) {
  return std::string(ReadSettings(configuration).status().message());
}

TEST(Settings, NeverTakeTheDefaultSchedulersPodsUnasked) {
  for (const char* text : {"", "# nothing\n", "kind: KubeSchedulerConfiguration", "profiles: []", "profiles: [{}]"}) {
    const absl::StatusOr<Settings> settings = ReadSettings(text);
    ASSERT_TRUE(settings.ok()) << text << settings.status();
    EXPECT_THAT(settings->scheduler_names, ElementsAre("berth")) << text;
    EXPECT_THAT(settings->configuration, HasSubstr(R"("schedulerName":"berth")")) << text;
  }
}

TEST(Settings, ComeFromTheConfiguration) {
  const std::string text = R"(
leaderElection: {leaseDuration: 1m, renewDeadline: 30s, retryPeriod: 500ms, resourceName: gpu, resourceNamespace: ml}
clientConnection: {qps: 2.5, burst: 7, kubeconfig: /etc/kubeconfig}
profiles:
- schedulerName: a
  pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: 9}}]
- schedulerName: b
)";
  const absl::StatusOr<Settings> settings = ReadSettings(text);
  ASSERT_TRUE(settings.ok()) << settings.status();
  EXPECT_EQ(settings->configuration, text);
  EXPECT_THAT(settings->scheduler_names, ElementsAre("a", "b"));
  EXPECT_EQ(settings->lease_duration, std::chrono::minutes(1));
  EXPECT_EQ(settings->renew_deadline, std::chrono::seconds(30));
  EXPECT_EQ(settings->retry_period, std::chrono::milliseconds(500));
  EXPECT_EQ(settings->lease_namespace + "/" + settings->lease_name, "ml/gpu");
  EXPECT_EQ(settings->qps, 2.5);
  EXPECT_EQ(settings->burst, 7);
  EXPECT_EQ(settings->kubeconfig, "/etc/kubeconfig");
  EXPECT_EQ(settings->bind_timeout, std::chrono::seconds(9));
}

TEST(Settings, NameWhatIsWrong) {
  EXPECT_THAT(FaultIn("leaderElection: {renewDeadline: 15s}"), HasSubstr("renewDeadline < leaseDuration"));
  EXPECT_THAT(FaultIn("leaderElection: {retryPeriod: 2}"), HasSubstr("retryPeriod: \"2\" is not a duration"));
  EXPECT_THAT(FaultIn("leaderElection: {leaderElect: 'true'}"), HasSubstr("without quotes"));
  EXPECT_THAT(FaultIn("leaderElection: {resourceName: a/b}"), HasSubstr("not a DNS name"));
  EXPECT_THAT(FaultIn("clientConnection: {qps: fast}"), HasSubstr("clientConnection.qps"));
  EXPECT_THAT(FaultIn("profiles: berth"), HasSubstr("profiles are a list"));
}

TEST(Proxy, IsChosenAsInGo) {
  for (const char* name : {"http_proxy", "HTTP_PROXY", "https_proxy", "no_proxy"}) unsetenv(name);
  setenv("HTTPS_PROXY", "http://proxy.invalid", 1);
  setenv("NO_PROXY", "Site.invalid, .below.invalid,*.star.invalid,port.invalid:6443,192.0.2.0/25,2001:db8::1", 1);
  for (const char* host :
       {"localhost:1", "127.8.0.1", "[::1]:6443", "site.invalid", "a.site.invalid/path", "a.below.invalid",
        "a.star.invalid", "port.invalid:6443", "192.0.2.127", "[2001:db8:0::1]"}) {
    EXPECT_EQ(ProxyFor(std::string("https://") + host, ""), "") << host;
  }
  for (const char* host : {"offsite.invalid", "below.invalid", "port.invalid", "192.0.2.128", "[2001:db8::2]:443"}) {
    EXPECT_EQ(ProxyFor(std::string("https://") + host, ""), "http://proxy.invalid") << host;
  }
  EXPECT_EQ(ProxyFor("http://offsite.invalid", ""), "");
  EXPECT_EQ(ProxyFor("https://site.invalid", "socks5://given.invalid:1"), "socks5h://given.invalid:1");
  setenv("NO_PROXY", "*", 1);
  EXPECT_EQ(ProxyFor("https://offsite.invalid", ""), "");
}

TEST(InCluster, UsesTheServiceAccount) {
  std::string folder = testing::TempDir() + "berth-account-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_THAT(InClusterConnection(folder).status().ToString(), HasSubstr("give --kubeconfig"));

  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  setenv("KUBERNETES_SERVICE_PORT", "443", 1);
  std::ofstream(folder + "/ca.crt") << "authority";
  EXPECT_THAT(InClusterConnection(folder).status().ToString(), HasSubstr("/token: No such file"));

  std::ofstream(folder + "/token") << "secret\n";
  const absl::StatusOr<Connection> connection = InClusterConnection(folder);
  std::filesystem::remove_all(folder);
  ASSERT_TRUE(connection.ok()) << connection.status();
  EXPECT_EQ(connection->server, "https://[::1]:443");
  EXPECT_EQ(connection->authority.path, folder + "/ca.crt");
  EXPECT_EQ(connection->token, "secret");
  EXPECT_EQ(connection->token_file, folder + "/token");
}

}  // namespace
}  // namespace berth::kube
