#include "host/io/archive.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "host/core/digest.hpp"

namespace manychain {
namespace {

nlohmann::json& get_json(void* node) { return *static_cast<nlohmann::json*>(node); }

}  // namespace

// Has a sink or a source.
struct Archive::Stream {
  static constexpr std::size_t integer_bytes = sizeof(std::uint64_t);

  void write_integer(std::uint64_t value) const { (*sink)(view_bytes(std::span(&value, 1))); }

  // Returns the chunk's offset.
  std::uint64_t write_chunk(std::string_view bytes) {
    write_integer(bytes.size());
    if (!bytes.empty()) (*sink)(bytes);
    return std::exchange(next_offset, next_offset + integer_bytes + bytes.size());
  }

  // Empty if it lies outside the source.
  std::optional<std::uint64_t> read_integer(std::uint64_t offset) const {
    if (offset > source->size || source->size - offset < integer_bytes) return std::nullopt;
    std::uint64_t value = 0;
    source->read_at(offset, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  const ByteSink* sink = nullptr;
  const ByteSource* source = nullptr;
  std::uint64_t next_offset = 0;
};

void Archive::write(const ByteSink& sink, const Serializer& serializer, std::size_t first_offset) {
  Stream stream{.sink = &sink, .next_offset = first_offset};
  nlohmann::json document;
  Archive root(stream, &document, "");
  serializer(root);
  std::string cbor;
  nlohmann::json::to_cbor(document, cbor);
  stream.write_integer(stream.write_chunk(cbor));
}

void Archive::read(const ByteSource& source, const Serializer& serializer) {
  Stream stream{.source = &source};
  nlohmann::json offset = stream.read_integer(source.size - Stream::integer_bytes).value_or(source.size);
  std::vector<std::uint8_t> cbor;
  Archive(stream, &offset, "document").serialize_value(cbor);
  nlohmann::json document = nlohmann::json::from_cbor(cbor, /*strict=*/true, /*allow_exceptions=*/false);
  if (document.is_discarded()) throw ArchiveError("its document is not valid CBOR");
  Archive root(stream, &document, "");
  serializer(root);
}

std::string Archive::write_bytes(const Serializer& serializer) {
  std::string bytes;
  write([&](std::string_view part) { bytes += part; }, serializer);
  return bytes;
}

void Archive::read_bytes(std::string_view bytes, const Serializer& serializer) {
  const auto read_at = [&](std::size_t offset, std::span<std::byte> destination) {
    std::memcpy(destination.data(), &bytes[offset], destination.size());
  };
  read({bytes.size(), read_at}, serializer);
}

bool Archive::is_reading() const { return stream_->source != nullptr; }

bool Archive::contains(std::string_view key) const { return get_json(node_).contains(key); }

Archive Archive::get_child(std::string_view key) {
  require(!is_reading() || contains(key), key);
  return {*stream_, &get_json(node_)[key], get_path(key)};
}

std::size_t Archive::exchange_item_count(std::size_t item_count) {
  if (!is_reading()) get_json(node_) = nlohmann::json::array_t(item_count);
  require(get_json(node_).is_array());
  return get_json(node_).size();
}

Archive Archive::get_item(std::size_t index) {
  nlohmann::json& list = get_json(node_);
  require(!is_reading() || (list.is_array() && index < list.size()), std::to_string(index));
  return {*stream_, &list[index], get_path(std::to_string(index))};
}

std::vector<std::string> Archive::get_keys() const {
  const nlohmann::json& node = get_json(node_);
  require(node.is_object() || node.is_null());  // a node is null until it gets a key
  std::vector<std::string> keys;
  for (const auto& entry : node.items()) keys.push_back(entry.key());
  return keys;
}

std::string Archive::get_path(std::string_view key) const {
  return path_ + (path_.empty() || key.empty() ? "" : ".") + std::string(key);
}

void Archive::require(bool is_valid, std::string_view key) const {
  if (!is_valid) throw ArchiveError("its field '" + get_path(key) + "' is missing or invalid");
}

template <class T>
void Archive::serialize_scalar(T& value) {
  nlohmann::json& node = get_json(node_);
  if (!is_reading()) node = value;
  require(node.get_ptr<const T*>() != nullptr);
  value = node.get_ref<const T&>();
}

template void Archive::serialize_scalar(bool&);
template void Archive::serialize_scalar(std::uint64_t&);
template void Archive::serialize_scalar(double&);
template void Archive::serialize_scalar(std::string&);

void Archive::serialize_chunk(std::size_t element_count, std::size_t element_bytes,
                              const std::function<std::span<std::byte>(std::size_t)>& resize) {
  std::uint64_t offset = is_reading() ? 0 : stream_->write_chunk(view_bytes(resize(element_count)));
  serialize_scalar(offset);
  if (!is_reading()) return;
  const std::optional<std::uint64_t> length = stream_->read_integer(offset);
  offset += Stream::integer_bytes;
  require(length && *length <= stream_->source->size - offset && *length % element_bytes == 0);
  const std::span<std::byte> destination = resize(*length / element_bytes);
  if (!destination.empty()) stream_->source->read_at(offset, destination);
}

}  // namespace manychain
