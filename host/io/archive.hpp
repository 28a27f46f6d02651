// Keyed serialization. One function lists an object's fields, for both writing and reading.
//
// An archive is a sequence of chunks, each an 8-byte length and that many bytes, followed by the 8-byte
// offset of the chunk that holds the CBOR document. Each array of plain values is a chunk of its own, and the
// document holds its offset, so bulk data streams between the object and the file with no copy.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace manychain {

static_assert(std::endian::native == std::endian::little, "chunks hold numbers in their in-memory form");

struct ArchiveError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using ByteSink = std::function<void(std::string_view)>;

struct ByteSource {
  std::size_t size;
  std::function<void(std::size_t offset, std::span<std::byte>)> read_at;  // the caller checks the range
};

// A node of the document. Keys may be read in any order, and keys that are never read are ignored. Reading
// throws ArchiveError for a required key that is missing or has the wrong type.
class Archive {
 public:
  using Serializer = std::function<void(Archive&)>;

  // `first_offset` is the number of bytes that precede the sink's output in the archive.
  static void write(const ByteSink& sink, const Serializer& serializer, std::size_t first_offset = 0);
  static void read(const ByteSource& source, const Serializer& serializer);
  static std::string write_bytes(const Serializer& serializer);
  static void read_bytes(std::string_view bytes, const Serializer& serializer);

  bool is_reading() const;

  // A required field: a number, enum, string, vector, map with string keys, or an object with a member or
  // free `serialize` function. A member function also receives `context`.
  template <class T, class... Context>
  void operator()(std::string_view key, T& value, const Context&... context) {
    get_child(key).serialize_value(value, context...);
  }

  // The key is absent if `value` is empty.
  template <class T>
  void operator()(std::string_view key, std::optional<T>& value) {
    if (is_reading()) value = contains(key) ? std::optional<T>(std::in_place) : std::nullopt;
    if (value) (*this)(key, *value);
  }

  // For a field that older archives lack: `value` keeps its default if the key is absent.
  template <class T>
  void serialize_optional(std::string_view key, T& value) {
    if (!is_reading() || contains(key)) (*this)(key, value);
  }

  // Returns the stored value, which is `value` when writing.
  template <class T>
  T exchange(std::string_view key, T value = {}) {
    (*this)(key, value);
    return value;
  }

  // Writes `value` as this node.
  template <class T>
  void set(T value) {
    serialize_value(value);
  }

  Archive get_child(std::string_view key);

  // Makes this node a list of `item_count` items. When reading, returns the stored count instead.
  std::size_t exchange_item_count(std::size_t item_count);

  // When writing, the list grows to include `index`, which invalidates the nodes of its other items.
  Archive get_item(std::size_t index);

  // Throws ArchiveError, naming this node's `key`, unless `is_valid`.
  void require(bool is_valid, std::string_view key = "") const;

 private:
  struct Stream;

  Archive(Stream& stream, void* node, std::string path)
      : stream_(&stream), node_(node), path_(std::move(path)) {}

  template <class T, class... Context>
  void serialize_value(T& value, const Context&... context) {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double> || std::is_same_v<T, std::string>) {
      serialize_scalar(value);
    } else if constexpr (std::is_unsigned_v<T> || std::is_enum_v<T>) {
      auto wide = static_cast<std::uint64_t>(value);
      serialize_scalar(wide);
      value = static_cast<T>(wide);
      require(static_cast<std::uint64_t>(value) == wide);
    } else if constexpr (requires { value.serialize(*this, context...); }) {
      value.serialize(*this, context...);
    } else {
      serialize(*this, value, context...);
    }
  }

  template <class T>
  void serialize_value(std::vector<T>& items) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      serialize_chunk(items.size(), sizeof(T), [&](std::size_t count) {
        items.resize(count);
        return std::as_writable_bytes(std::span(items));
      });
    } else {
      items.resize(exchange_item_count(items.size()));
      for (std::size_t index = 0; index < items.size(); ++index)
        get_item(index).serialize_value(items[index]);
    }
  }

  template <class T, class Compare>
  void serialize_value(std::map<std::string, T, Compare>& entries) {
    if (is_reading()) {
      entries.clear();
      for (const std::string& key : get_keys()) entries[key];
    }
    for (auto& [key, value] : entries) (*this)(key, value);
  }

  // Instantiated for bool, std::uint64_t, double and std::string.
  template <class T>
  void serialize_scalar(T& value);

  // `resize` returns the storage of the given number of elements.
  void serialize_chunk(std::size_t element_count, std::size_t element_bytes,
                       const std::function<std::span<std::byte>(std::size_t)>& resize);

  bool contains(std::string_view key) const;
  std::vector<std::string> get_keys() const;
  std::string get_path(std::string_view key) const;

  Stream* stream_;
  void* node_;  // a nlohmann::json, whose header is too slow to include here
  std::string path_;
};

}  // namespace manychain
