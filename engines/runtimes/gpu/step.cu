// DeST's whole step in one launch. It follows numba.py, and packed_weights.py describes its memory.
// A CUDA block takes GROUP people through every layer, so they share each load of a weight.
// gpu.py defines the sizes.

__host__ __device__ constexpr int larger(int a, int b) { return a > b ? a : b; }
__host__ __device__ constexpr int padded(int width) { return (width + LANES - 1) / LANES * LANES; }

// One channel of everyone in the group. Those past `count` hold anything, and touch no one else.
struct alignas(16) Channel { float of[GROUP]; };

__shared__ Channel inputs[JOINTS][FEATURES], maps[LAYERS][JOINTS], logits[CLASSES + 1];
__shared__ Channel h[CHANNELS], hidden[CHANNELS], spare[CHANNELS];
__shared__ Channel wide[larger(3 * CHANNELS, FEATURES * HOPS)];
__shared__ Channel partial[larger(THREADS, larger(3 * CHANNELS, larger(CLASSES, LAYERS)))];
__shared__ float* pasts[GROUP];
__shared__ long long ages[GROUP];

// Shares rows × columns among the threads, and waits for them all. No call may touch what another
// writes.
template <class Work>
static __device__ void each(int rows, int columns, Work work) {
  for (int i = threadIdx.x; i < rows * columns; i += THREADS) work(i / columns, i % columns);
  __syncthreads();
}

// Calls use(person, column, Σ x[k]·weight(person, k, column)). Several threads share each sum, in
// parts that do not depend on the batch, so a person's answer is the same in any company.
template <int IN, int OUT, class Weight, class Use>
static __device__ void product(const Channel* x, Weight weight, Use use) {
  constexpr int PARTS = THREADS / OUT > 8 ? 8 : larger(THREADS / OUT, 1);
  each(PARTS, OUT, [&](int part, int column) {
    Channel sums = {};
#pragma unroll 16
    for (int k = part; k < IN; k += PARTS) {
      const Channel factors = x[k];
      for (int person = 0; person < GROUP; person++)
        sums.of[person] += factors.of[person] * weight(person, k, column);
    }
    partial[part * OUT + column] = sums;
  });
  each(GROUP, OUT, [&](int person, int column) {
    float sum = 0.f;
    for (int part = 0; part < PARTS; part++) sum += partial[part * OUT + column].of[person];
    use(person, column, sum);
  });
}

static __device__ float sigmoid(float x) { return 1.f / (1.f + expf(-x)); }

// What is done with a layer's output.
struct Into {
  Channel* out;
  __device__ void operator()(int person, int column, float y) const { out[column].of[person] = y; }
};
struct ReluInto {
  Channel* out;
  __device__ void operator()(int person, int column, float y) const {
    out[column].of[person] = fmaxf(y, 0.f);
  }
};
struct AddTo {
  Channel* out;
  __device__ void operator()(int person, int column, float y) const { out[column].of[person] += y; }
};

// Each thread's own copy of how far the group has come.
struct Step {
  const float* packed;
  int count;  // people in the group
  int at;     // the row at which the next layer's past begins

  template <int IN, int OUT, bool BIASED = true, class Use>
  __device__ void dense(const Channel* x, Use use) {
    constexpr int WIDTH = padded(OUT);
    const float *biases = packed, *weights = packed + BIASED * WIDTH;
    product<IN, OUT>(
        x, [&](int, int k, int column) { return __ldg(weights + k * WIDTH + column); },
        [&](int person, int c, float y) { use(person, c, BIASED ? y + biases[c] : y); });
    packed = weights + IN * WIDTH;
  }

  __device__ float& past(int person, int row, int channel) const {
    return pasts[person][(at + row) * CHANNELS + channel];
  }

  static __device__ bool begins_block(int person) { return ages[person] % BLOCK == 0; }

  // The first row of the sums for the block `back` blocks ago, where each has `rows`.
  static __device__ int place(int person, int rows, int back = 0) {
    return (ages[person] / BLOCK - back) % (BLOCKS + 1) * rows;
  }

  __device__ float finished(int person, int rows, int row, int c) const {
    float sum = 0.f;
    for (int back = BLOCKS; back > 0; back--)
      if (back <= ages[person] / BLOCK) sum += past(person, place(person, rows, back) + row, c);
    return sum;
  }

  // Calls work(person, row, channel) for those who begin a block with this step.
  template <class Work>
  __device__ void refresh(int rows, Work work) const {
    for (int person = 0; person < count; person++)
      if (begins_block(person)) each(rows, CHANNELS, [&](int row, int c) { work(person, row, c); });
  }

  // Here the places of a Channel hold GROUP joints at a time.
  __device__ void spatial() {
    const float* graphs = packed;
    for (int first = 0; first < count * JOINTS; first += GROUP) {
      const int rows = count * JOINTS - first < GROUP ? count * JOINTS - first : GROUP;
      each(rows, FEATURES * HOPS, [&](int row, int i) {
        const int person = (first + row) / JOINTS, joint = (first + row) % JOINTS;
        float sum = 0.f;
        for (int other = 0; other < JOINTS; other++)
          sum += inputs[other][i / HOPS].of[person] *
                 graphs[(other * HOPS + i % HOPS) * padded(JOINTS) + joint];
        wide[i].of[row] = sum;
      });
      packed = graphs + JOINTS * HOPS * padded(JOINTS);
      dense<FEATURES * HOPS, CHANNELS>(wide, ReluInto{hidden});
      dense<CHANNELS, LAYERS>(hidden, [&](int row, int layer, float y) {
        if (row < rows) maps[layer][(first + row) % JOINTS].of[(first + row) / JOINTS] = y;
      });
    }
  }

  __device__ void temporal(int dilation, bool attends) {
    const int size = 2 * dilation;
    each(count, CHANNELS, [&](int person, int c) {
      const long long age = ages[person];
      float& far = past(person, age & (size - 1), c);
      const float& near = past(person, (age + dilation) & (size - 1), c);
      wide[c].of[person] = age >= size ? far : 0.f;
      wide[CHANNELS + c].of[person] = age >= dilation ? near : 0.f;
      wide[2 * CHANNELS + c].of[person] = far = h[c].of[person];
    });
    at += size;
    dense<3 * CHANNELS, CHANNELS>(wide, ReluInto{hidden});
    if (attends) linear_attention();
    dense<CHANNELS, CHANNELS>(hidden, AddTo{h});
  }

  __device__ void linear_attention() {
    constexpr int ROWS = HEAD + 1, TOTAL = (BLOCKS + 1) * ROWS;
    each(count, CHANNELS, [&](int person, int c) {
      float mean = 0.f, variance = 0.f;
      for (int k = 0; k < CHANNELS; k++) mean += hidden[k].of[person] / CHANNELS;
      for (int k = 0; k < CHANNELS; k++)
        variance += (hidden[k].of[person] - mean) * (hidden[k].of[person] - mean) / CHANNELS;
      spare[c].of[person] = (hidden[c].of[person] - mean) / sqrtf(variance + 1e-5f);
    });
    dense<CHANNELS, 3 * CHANNELS>(spare, [&](int person, int c, float y) {
      wide[c].of[person] = c < 2 * CHANNELS ? sigmoid(y) : y;
    });
    const Channel *q = wide, *k = wide + CHANNELS, *v = wide + 2 * CHANNELS;

    refresh(ROWS, [&](int person, int row, int c) {
      past(person, TOTAL + row, c) = finished(person, ROWS, row, c);
      past(person, place(person, ROWS) + row, c) = 0.f;
    });
    each(count, CHANNELS, [&](int person, int c) {
      past(person, place(person, ROWS) + HEAD, c) += k[c].of[person];
    });
    each(count, CHANNELS, [&](int person, int c) {
      const int block = place(person, ROWS);
      float answer = 0.f, weight = 1e-6f;
      for (int row = 0, key = c / HEAD * HEAD; row < HEAD; row++, key++) {
        const float sum = past(person, block + row, c) += k[key].of[person] * v[c].of[person];
        answer += q[key].of[person] * (sum + past(person, TOTAL + row, c));
        const float keys = past(person, block + HEAD, key) + past(person, TOTAL + HEAD, key);
        weight += q[key].of[person] * keys;
      }
      spare[c].of[person] = answer / weight;
    });
    at += TOTAL + ROWS;
    dense<CHANNELS, CHANNELS>(spare, AddTo{hidden});
  }

  __device__ void dsti(const Channel* s) {
    constexpr int ATTENTION = (BLOCKS + 1) * JOINTS;
    // Until its first step is added, the new block's place holds the total of the finished ones.
    refresh(JOINTS, [&](int person, int joint, int c) {
      past(person, place(person, JOINTS) + joint, c) = finished(person, JOINTS, joint, c);
    });
    refresh(CHANNELS, [&](int person, int row, int c) {
      const int block = place(person, JOINTS);
      float sum = 0.f;
      for (int joint = 0; joint < JOINTS; joint++)
        sum += past(person, block + joint, row) * packed[joint * CHANNELS + c];
      past(person, ATTENTION + row, c) = sum / (BLOCKS * BLOCK);
    });
    each(count, CHANNELS, [&](int person, int c) {
      if (begins_block(person)) softmax(&past(person, ATTENTION, c), CHANNELS, CHANNELS);
      const int block = place(person, JOINTS);
      for (int joint = 0; joint < JOINTS; joint++) {
        float& sum = past(person, block + joint, c);
        sum = (begins_block(person) ? 0.f : sum) + s[joint].of[person] * h[c].of[person];
      }
    });
    product<CHANNELS, CHANNELS>(
        h, [&](int person, int k, int c) { return past(person, ATTENTION + k, c); }, AddTo{h});
    at += ATTENTION + CHANNELS;

    dense<JOINTS, CHANNELS, false>(s, AddTo{h});
    dense<CHANNELS, CHANNELS>(h, [&](int person, int c, float y) {
      hidden[c].of[person] = 0.5f * y * (1.f + erff(0.70710678f * y));
    });
    dense<CHANNELS, CHANNELS>(hidden, AddTo{h});
  }

  template <int WIDTH>
  __device__ void refinement(Channel* chances, bool attends) {
    dense<WIDTH, CHANNELS>(chances, Into{h});
    for (int layer = 0; layer < REFINE_LAYERS; layer++) temporal(1 << layer, attends);
    dense<CHANNELS, WIDTH>(h, Into{chances});
  }

  static __device__ void softmax(float* x, int length, int stride) {
    float top = x[0], total = 0.f;
    for (int i = 0; i < length; i++) top = fmaxf(top, x[i * stride]);
    for (int i = 0; i < length; i++) total += expf(x[i * stride] - top);
    for (int i = 0; i < length; i++) x[i * stride] = expf(x[i * stride] - top) / total;
  }
};

// All but `packed` and `past` lie in the host's memory, so each of their numbers is touched once.
extern "C" __global__ void __launch_bounds__(THREADS)
    step(int people, const float* packed, float* past, const int* slots, const long long* all_ages,
         const float* features, float* scores) {
  const int first = blockIdx.x * GROUP, count = people - first < GROUP ? people - first : GROUP;
  if (threadIdx.x < GROUP) {
    const int person = first + (threadIdx.x < count ? threadIdx.x : 0);
    pasts[threadIdx.x] = past + (long long)slots[person] * PAST_ROWS * CHANNELS;
    ages[threadIdx.x] = all_ages[person];
  }
  each(count, JOINTS * FEATURES, [&](int person, int i) {
    inputs[i / FEATURES][i % FEATURES].of[person] =
        features[(first + person) * JOINTS * FEATURES + i];
  });

  Step group{packed, count, 0};
  group.spatial();
  group.dense<JOINTS, CHANNELS>(maps[0], Into{h});
  for (int layer = 0; layer < LAYERS; layer++) {
    if (layer) group.dsti(maps[layer]);
    group.temporal(1 << layer, ATTENDING > 0);
  }
  Channel* boundary = logits + CLASSES;
  group.dense<CHANNELS, CLASSES>(h, Into{logits});
  group.dense<CHANNELS, 1>(h, Into{boundary});

  each(count, 1, [&](int person, int) { Step::softmax((float*)logits + person, CLASSES, GROUP); });
  group.refinement<CLASSES>(logits, ATTENDING > 0);
  for (int stage = 0; stage < 2; stage++) {
    each(count, 1, [&](int person, int) { boundary->of[person] = sigmoid(boundary->of[person]); });
    group.refinement<1>(boundary, false);
  }
  each(count, CLASSES + 1, [&](int person, int i) {
    scores[(first + person) * (CLASSES + 1) + i] = logits[i].of[person];
  });
}
