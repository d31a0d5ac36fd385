// The container of a model file: named arrays of little-endian numbers under a checksum.
//
//   "GRADWOOD"  u32 version  u64 length of the whole file
//   for each array:  u8 length of name, name, u8 type, u64 count, values
//   u32 CRC-32 of all that comes before
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Gradwood needs a little-endian machine"
#endif

namespace gradwood {

constexpr uint32_t kFormatVersion = 3;

constexpr size_t kEnvelopeSize = 24;  // the header and the checksum

// Writes a file's length and checksum into the room that it has for them.
void seal(std::string& file);

// The low four bits are the size of a value, and the high ones say unsigned, signed or float.
template <class T>
constexpr uint8_t kTypeTag = sizeof(T) + 0x10 * (std::is_signed_v<T> + std::is_floating_point_v<T>);

class ArchiveWriter {
 public:
  ArchiveWriter();

  template <class T>
  void put(const std::string& name, const std::vector<T>& values) {
    put(name, kTypeTag<T>, values.size(), values.data());
  }
  // Texts are two arrays: their lengths, and all their bytes.
  void put(const std::string& name, const std::vector<std::string>& texts);

  std::string finish() &&;

 private:
  void put(std::string_view name, uint8_t type, uint64_t count, const void* values);

  std::string bytes_;
};

class ArchiveReader {
 public:
  // Checks the envelope. `bytes` must outlive the reader.
  explicit ArchiveReader(std::string_view bytes);

  uint32_t version() const { return version_; }

  template <class T>
  std::vector<T> get(const std::string& name) const {
    if constexpr (std::is_same_v<T, std::string>) {
      return get_texts(name);
    } else {
      const std::string_view bytes = find(name, kTypeTag<T>);
      std::vector<T> values(bytes.size() / sizeof(T));
      if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
      return values;
    }
  }

 private:
  struct Array {
    uint8_t type;
    std::string_view bytes;
  };

  std::string_view find(const std::string& name, uint8_t type) const;
  std::vector<std::string> get_texts(const std::string& name) const;

  std::map<std::string_view, Array> arrays_;
  uint32_t version_ = 0;
};

}  // namespace gradwood
