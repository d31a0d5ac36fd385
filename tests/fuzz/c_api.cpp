// Any calls of the C API, with buffers as large as they claim, succeed or give an ordinary error.
#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "capi/gradwood.h"
#include "require.h"

namespace {

gradwood_model* load(const std::string& name) {
  gradwood_model* model = nullptr;
  require(gradwood_load((FORMATS + name).c_str(), &model) == GRADWOOD_OK, "a kept file opens");
  return model;
}

class Caller {
 public:
  Caller(const uint8_t* data, size_t size) : bytes_(data, size) {}

  bool has_more() { return bytes_.remaining_bytes() > 0; }

  gradwood_status call(const gradwood_model* model) {
    const std::string text = bytes_.ConsumeRandomLengthString(24);
    const char* name = nullptr;
    int kind = 0;
    size_t count = 0;
    double cell = 0;
    switch (small(7)) {
      case 0:
        return gradwood_describe_feature(model, index(), maybe(&name), maybe(&kind), maybe(&count));
      case 1:
        return gradwood_category_name(model, index(), index(), maybe(&name));
      case 2:
        return gradwood_class_name(model, index(), maybe(&name));
      case 3:
        return gradwood_find_feature(model, maybe(text.c_str()), maybe(&count));
      case 4:
        return gradwood_find_category(model, index(), maybe(text.c_str()), maybe(&cell));
      case 5:
        return predict<double>(model, gradwood_predict);
      case 6:
        return predict<double>(model, [&](auto* own, auto* cells, size_t rows, size_t features,
                                          auto... rest) {
          const std::vector<const char*> texts(rows * features, maybe(text.c_str()));
          return gradwood_predict_text(own, cells, maybe(texts.data()), rows, features, rest...);
        });
      default:
        return predict<float>(model, gradwood_predict_float);
    }
  }

 private:
  size_t small(size_t most) { return bytes_.ConsumeIntegralInRange<size_t>(0, most); }
  bool rarely() { return small(15) == 15; }
  size_t index() { return rarely() ? bytes_.ConsumeIntegral<size_t>() : small(4); }

  template <class T>
  T* maybe(T* pointer) {
    return rarely() ? nullptr : pointer;
  }

  // Codes, or any bits at all.
  template <class Number>
  std::vector<Number> numbers(size_t count) {
    std::vector<Number> all(count);
    for (Number& number : all) {
      rarely() ? (void)bytes_.ConsumeData(&number, sizeof number) : (void)(number = small(1));
    }
    return all;
  }

  template <class Cell, class Predict>
  gradwood_status predict(const gradwood_model* model, Predict function) {
    const size_t rows = small(rarely() ? 600 : 3);
    const size_t features = rarely() ? small(9) : gradwood_feature_count(model);
    const size_t results = rows * gradwood_output_count(model);
    std::vector<double> out(rarely() ? small(results) : results);
    const std::vector<Cell> cells = numbers<Cell>(rows * features);
    const std::vector<double> offsets = numbers<double>(results);
    return function(model, maybe(cells.data()), rows, features,
                    bytes_.ConsumeBool() ? offsets.data() : nullptr, static_cast<int>(small(2)),
                    maybe(out.data()), out.size());
  }

  FuzzedDataProvider bytes_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::array<gradwood_model*, 6> kModels{load("1-trees.gw"),   load("1-linear.gw"),
                                                      load("1-forest.gw"),  load("1-intervals.gw"),
                                                      load("3-derived.gw"), nullptr};
  for (Caller caller(data, size); caller.has_more();) {
    const gradwood_status status = caller.call(kModels[data[0] % kModels.size()]);
    require(status == GRADWOOD_OK ||
                (status == GRADWOOD_BAD_ARGUMENT && std::strlen(gradwood_last_error()) > 0),
            "the error is ordinary");
  }
  return 0;
}
