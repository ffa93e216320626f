#include "daemon/preload.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "common/wire/keys.h"
#include "daemon/recompile_job.h"

namespace shaderd::daemon {
namespace {

// A variant's key holds all of the request that it depends on, and its plan.
std::optional<v1::KnownVariant> rebuild(const wire::VariantKey& key, std::string_view value) {
  const auto specialised = Specialised::decode(value);
  v1::KnownVariant known;
  // Concatenated messages parse as their union.
  if (!specialised || !parse_plan(key.plan) ||
      !known.mutable_request()->ParseFromString(std::string(key.plan_key) += key.host_key)) {
    return std::nullopt;
  }
  v1::RecompileResponse& response = *known.mutable_response() = specialised->outcome;
  response.set_plan(std::string(key.plan));
  for (size_t at = 0; at + sizeof(uint32_t) <= key.specialisation.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, key.specialisation.data() + at, sizeof word);
    response.add_specialisation(word);
  }
  response.set_cache(v1::CACHE_LEVEL_DISK);
  response.set_reuse(v1::REUSE_VARIANT_KEY);
  return known;
}

// A pipeline belongs to no build, since a content id lasts for as long as its module stays the same.
CacheKey key_of(const v1::Pipeline& pipeline) { return {"", Step::Pipeline, pipeline.SerializeAsString()}; }

std::string target_in(std::string_view host_key) {
  v1::RecompileRequest host;
  host.ParseFromArray(host_key.data(), static_cast<int>(host_key.size()));
  return host.target().SerializeAsString();
}

}  // namespace

void preload(Engine& engine, const v1::PreloadRequest& request,
             const std::function<bool(const v1::KnownVariant&)>& send) {
  DiskCache* disk = engine.cache().disk();
  if (disk == nullptr) return;
  const bool one_shader = !request.like().shader().code().empty();
  const std::string plan_key = one_shader ? wire::plan_key(request.like()) : "";
  const std::string host_key = wire::host_key(request.like());
  const std::string target = target_in(host_key);
  const auto is_wanted = [&](const wire::VariantKey& key) {
    if (one_shader && key.plan_key != plan_key) return false;
    return request.catalogue() ? target_in(key.host_key) == target : key.host_key == host_key;
  };
  const std::string build_id = engine.build_id();
  const std::string variant_prefix = CacheKey::prefix(build_id, Step::Specialise);
  const std::string pipeline_prefix = CacheKey::prefix("", Step::Pipeline);

  std::unordered_set<uint64_t> sent;
  std::vector<v1::KnownVariant> pipelines;
  for (const uint64_t hash : disk->list({one_shader ? hash_of(plan_key) : 0, request.game()})) {
    const std::optional<DiskCache::Row> row = disk->read(hash);
    if (row && request.catalogue() && row->key.starts_with(pipeline_prefix) &&
        !pipelines.emplace_back().mutable_pipeline()->ParseFromString(
            row->key.substr(pipeline_prefix.size())))
      pipelines.pop_back();
    if (!row || !row->key.starts_with(variant_prefix)) continue;
    const std::string_view variant_key = std::string_view(row->key).substr(variant_prefix.size());
    const auto key = wire::VariantKey::decode(variant_key);
    if (!key || !is_wanted(*key)) continue;
    std::optional<v1::KnownVariant> known = rebuild(*key, row->value);
    if (!known) continue;
    known->mutable_response()->set_build_id(build_id);
    // From now on the client serves it from its own cache, so this is the only use that we see.
    disk->touch({build_id, Step::Specialise, variant_key}, request.game());
    sent.insert(known->response().variant().content_id());
    if (!send(*known)) return;
  }
  for (const v1::KnownVariant& known : pipelines) {
    const auto& ids = known.pipeline().content_ids();
    if (!std::all_of(ids.begin(), ids.end(), [&](uint64_t id) { return sent.contains(id); })) continue;
    disk->touch(key_of(known.pipeline()), request.game());
    if (!send(known)) return;
  }
}

void note_pipeline(Engine& engine, const v1::NotePipelineRequest& request) {
  if (DiskCache* disk = engine.cache().disk())
    disk->insert(key_of(request.pipeline()), "", {.game = request.game()});
}

}  // namespace shaderd::daemon
