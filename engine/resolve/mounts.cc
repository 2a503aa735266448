#include "engine/resolve/mounts.h"

#include <filesystem>

#include "engine/resolve/downward.h"
#include "engine/resolve/expansion.h"
#include "schema/base/spelling.h"

namespace berth::resolve {
namespace {

using Mount = RunnablePod::Mount;
using Files = std::map<std::string, RunnablePod::File>;

// Without "." and spare slashes, and empty for the volume itself. Nothing if it could lead out of the volume: the host
// will write and mount these paths as root.
std::optional<std::string> PathWithinVolume(const std::string& text) {
  if (text.starts_with('/') || text.find('\0') != std::string::npos) return std::nullopt;
  std::filesystem::path clean;
  for (const std::filesystem::path& part : std::filesystem::path(text)) {
    if (part == "..") return std::nullopt;
    if (!part.empty() && part != ".") clean /= part;
  }
  return clean.string();
}

// Gathers the files of one volume. Of two with one path, the later counts.
class FileMaker {
 public:
  FileMaker(Sources& sources, const std::string& volume, const Json& source)
      : sources_(sources), volume_(volume), default_mode_(source.At("defaultMode").AsInt(0644)) {}

  void Add(const std::string& type, const Json& source) {
    if (type == "configMap" || type == "secret") {
      AddKeys(type == "secret" ? "Secret" : "ConfigMap", source);
    } else if (type == "downwardAPI") {
      for (const Json& item : source.At("items").items()) {
        if (sources_.bytes_left() > 0) AddFile(item.At("path").text(), DownwardValue(sources_, item, {}), item);
      }
    } else if (type == "projected") {
      for (const Json& projection : source.At("sources").items()) {
        for (const auto& [inner_type, inner] : projection.members()) {
          if (!inner.is_null() && sources_.bytes_left() > 0) Add(inner_type, inner);
        }
      }
    } else if (!source.At("optional").AsBool()) {
      sources_.AddProblem(Cat("volume ", volume_, " needs a ", Abridged(type), ", which only an API server can give"));
    }
  }

  Files Take() { return std::move(files_); }

 private:
  void AddKeys(std::string_view kind, const Json& source) {
    const std::string& name = source.At(source.At("secretName").is_null() ? "name" : "secretName").text();
    const bool optional = source.At("optional").AsBool();
    const Values* values = sources_.ValuesOf(kind, name, optional, Sources::Use::kFiles);
    if (values == nullptr) return;
    if (source.At("items").items().empty()) {
      for (const auto& [key, value] : *values) AddFile(key, value, Json());
    }
    for (const Json& item : source.At("items").items()) {
      if (const std::string* value =
              sources_.ValueOf(kind, name, item.At("key").text(), optional, Sources::Use::kFiles))
        AddFile(item.At("path").text(), *value, item);
    }
  }

  void AddFile(const std::string& given_path, const std::string& content, const Json& item) {
    if (!sources_.Spend(sizeof(RunnablePod::File) + given_path.size() + content.size())) return;
    const std::string path = PathWithinVolume(given_path).value_or("");
    const int64_t mode = item.At("mode").AsInt(default_mode_);
    if (path.empty()) {
      sources_.AddProblem(Cat("\"", Abridged(given_path), "\" is not the path of a file within volume ", volume_));
    } else if (mode < 0 || mode > 0777) {
      sources_.AddProblem(Cat("volume ", volume_, " has the mode ", mode, ", which is not from 0 to 0777 in octal"));
    } else {
      files_[path] = {path, content, static_cast<uint32_t>(mode)};
    }
  }

  Sources& sources_;
  const std::string& volume_;
  const int64_t default_mode_;
  Files files_;
};

void MountFiles(Sources& sources, const Json& source, Mount& mount) {
  FileMaker maker(sources, mount.volume, source);
  maker.Add(mount.type, source);
  mount.read_only = true;
  const std::string folder = mount.sub_path.empty() ? "" : mount.sub_path + "/";
  for (auto& [path, file] : maker.Take()) {
    if (path != mount.sub_path && !path.starts_with(folder)) continue;
    file.path.erase(0, folder.size());
    mount.files.push_back(std::move(file));
  }
}

void MountStorage(const Json& source, Mount& mount) {
  mount.source_json = source.is_null() ? "{}" : source.ToJson();
  mount.read_only |= source.At("readOnly").AsBool() || mount.type == "image";
  if (mount.type != "hostPath" && mount.type != "local") return;
  const std::filesystem::path root = source.At("path").text();
  mount.source = (mount.sub_path.empty() ? root : root / mount.sub_path).string();
}

// A claim gets its volume for good only when the bind is done, and the host starts the pod before that.
std::string VolumeOfClaim(Sources& sources, const std::string& claim_name) {
  const cluster::Pod& pod = sources.pod();
  const std::string key = Cat(pod.namespace_name(), "/", claim_name);
  const volumes::Claim* claim = sources.state().volumes().FindClaim(key);
  if (claim == nullptr) {
    sources.AddProblem(Cat("PersistentVolumeClaim ", key, " not found"));
    return {};
  }
  if (!claim->volume_name().empty()) return std::string(claim->volume_name());
  if (pod.assumed != nullptr) {
    for (Effect::Volume& match : state::VolumesOf(pod.assumed->reservation)) {
      if (match.claim == claim_name) return std::move(match.volume);
    }
  }
  sources.AddProblem(Cat("PersistentVolumeClaim ", key, " has no volume yet"));
  return {};
}

void MountClaim(Sources& sources, const Json& source, Mount& mount) {
  constexpr std::string_view kNotSources =
      "accessModes capacity claimRef mountOptions nodeAffinity persistentVolumeReclaimPolicy storageClassName "
      "volumeAttributesClassName volumeMode";
  mount.claim =
      mount.type == "ephemeral" ? Cat(sources.pod().name(), "-", mount.volume) : source.At("claimName").text();
  mount.read_only |= source.At("readOnly").AsBool();
  mount.persistent_volume = VolumeOfClaim(sources, mount.claim);
  if (mount.persistent_volume.empty()) return;
  const Json& volume = sources.Read("PersistentVolume", "", mount.persistent_volume);
  for (const auto& [field, value] : volume.At("spec").members()) {
    if (schema::IsOneOf(field, kNotSources) || value.type() != Json::Type::kObject) continue;
    mount.type = field;
    return MountStorage(value, mount);
  }
  sources.AddProblem(Cat("PersistentVolume ", mount.persistent_volume,
                         volume.is_null() ? " not found" : " has no source, such as local or csi"));
}

// The message leaves out what the expression came to, since that may be a Secret's.
std::string SubPathOf(Sources& sources, const Json& given, const Values& env) {
  const std::string& volume = given.At("name").text();
  std::string path = given.At("subPath").text();
  if (const std::string& expression = given.At("subPathExpr").text(); !expression.empty()) {
    const auto lookup = [&](const std::string& name) -> const std::string* {
      const auto found = env.find(name);
      if (found != env.end() && !found->second.empty()) return &found->second;
      sources.AddProblem(Cat("the subPathExpr of volume ", volume, " needs a value for $(", Abridged(name), ")"));
      return nullptr;
    };
    const std::optional<std::string> expanded = Expand(expression, lookup, sources.bytes_left());
    if (sources.Spend(expanded ? expanded->size() : SIZE_MAX)) path = *expanded;
  }
  const std::optional<std::string> within = PathWithinVolume(path);
  if (!within) sources.AddProblem(Cat("a subPath of volume ", volume, " is absolute or has \"..\""));
  return within.value_or("");
}

void FindSource(Sources& sources, const Json& volume, Mount& mount) {
  const auto source = std::ranges::find_if(
      volume.members(), [](const Json::Member& member) { return member.first != "name" && !member.second.is_null(); });
  // A volume that names no source is an emptyDir.
  mount.type = source != volume.members().end() ? source->first : "emptyDir";
  if (mount.type == "persistentVolumeClaim" || mount.type == "ephemeral") {
    MountClaim(sources, volume.At(mount.type), mount);
  } else if (schema::IsOneOf(mount.type, "configMap secret downwardAPI projected")) {
    MountFiles(sources, volume.At(mount.type), mount);
  } else {
    MountStorage(volume.At(mount.type), mount);
  }
}

}  // namespace

std::vector<Mount> MountsOf(Sources& sources, const Json& container, const Values& env) {
  const std::vector<Json>& volumes = sources.manifest().At("spec").At("volumes").items();
  std::vector<Mount> mounts;
  for (const bool device : {false, true}) {
    for (const Json& given : container.At(device ? "volumeDevices" : "volumeMounts").items()) {
      if (sources.bytes_left() == 0) return mounts;
      Mount& mount = mounts.emplace_back();
      mount.volume = given.At("name").text();
      mount.path = given.At(device ? "devicePath" : "mountPath").text();
      if (!mount.path.starts_with('/')) mount.path.insert(0, "/");
      mount.sub_path = SubPathOf(sources, given, env);
      mount.read_only = given.At("readOnly").AsBool();
      mount.device = device;
      const auto volume =
          std::ranges::find_if(volumes, [&](const Json& each) { return each.At("name").text() == mount.volume; });
      if (volume == volumes.end()) {
        sources.AddProblem(Cat("it has no volume named \"", Abridged(mount.volume), "\""));
      } else {
        FindSource(sources, *volume, mount);
      }
      sources.Spend(sizeof(Mount) + mount.source_json.size());
    }
  }
  return mounts;
}

}  // namespace berth::resolve
