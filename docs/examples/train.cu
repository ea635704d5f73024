// Trains a two-layer network to add up its inputs, with a gputime region around each phase.
//
//   nvcc -Iinclude docs/examples/train.cu -o train
//   LD_PRELOAD=build/libgputime.so ./train

#include <gputime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int STEPS = 100;
constexpr int BATCH = 1024;
constexpr int INPUTS = 64;
constexpr int HIDDEN = 1024;
constexpr float LEARNING_RATE = 0.005f;
constexpr int BLOCK = 256;

namespace nn {

__device__ int element() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// out[rows, columns] = a[rows, inner] * b[inner, columns], either of which may be stored
// transposed.
template <bool TransposeA, bool TransposeB>
__global__ void matmul(float *out, const float *a, const float *b, int rows, int inner,
                       int columns) {
    int row = element() / columns, column = element() % columns;
    if (row >= rows) {
        return;
    }
    float sum = 0;
    for (int k = 0; k < inner; k++) {
        sum += a[TransposeA ? k * rows + row : row * inner + k] *
               b[TransposeB ? column * inner + k : k * columns + column];
    }
    out[element()] = sum;
}

struct Relu {
    __device__ static float apply(float value, float) {
        return fmaxf(value, 0);
    }
};

struct ReluGradient {
    __device__ static float apply(float gradient, float output) {
        return output > 0 ? gradient : 0;
    }
};

template <typename Operation>
__global__ void elementwise(float *values, const float *other, int count) {
    if (element() < count) {
        values[element()] = Operation::apply(values[element()], other[element()]);
    }
}

// Adds the mean squared error to *loss, and replaces each prediction with its gradient.
__global__ void squared_error(float *loss, float *predictions, const float *targets, int count) {
    if (element() < count) {
        float error = predictions[element()] - targets[element()];
        atomicAdd(loss, error * error / count);
        predictions[element()] = 2 * error / count;
    }
}

} // namespace nn

namespace optim {

template <typename T> __global__ void sgd(T *weights, const T *gradients, T rate, int count) {
    if (nn::element() < count) {
        weights[nn::element()] -= rate * gradients[nn::element()];
    }
}

} // namespace optim

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "train: %s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

static float random_weight(float scale) {
    return scale * (2 * static_cast<float>(drand48()) - 1);
}

struct Tensor {
    explicit Tensor(int count, float scale = 0) : count(count), host(count) {
        check(cudaMalloc(&data, bytes()));
        for (float &value : host) {
            value = random_weight(scale);
        }
        upload();
    }
    Tensor(const Tensor &) = delete;
    ~Tensor() {
        cudaFree(data);
    }

    void upload() {
        check(cudaMemcpyAsync(data, host.data(), bytes(), cudaMemcpyHostToDevice));
    }
    size_t bytes() const {
        return count * sizeof(float);
    }
    int blocks() const {
        return (count + BLOCK - 1) / BLOCK;
    }

    int count;
    std::vector<float> host;
    float *data = nullptr;
};

template <bool TransposeA = false, bool TransposeB = false>
static void multiply(Tensor &out, const Tensor &a, const Tensor &b, int rows, int inner) {
    nn::matmul<TransposeA, TransposeB>
        <<<out.blocks(), BLOCK>>>(out.data, a.data, b.data, rows, inner, out.count / rows);
}

template <typename Operation> static void apply(Tensor &values, const Tensor &other) {
    nn::elementwise<Operation><<<values.blocks(), BLOCK>>>(values.data, other.data, values.count);
}

static void descend(Tensor &weights, const Tensor &gradients) {
    optim::sgd<<<weights.blocks(), BLOCK>>>(weights.data, gradients.data, LEARNING_RATE,
                                            weights.count);
}

struct Model {
    void load() {
        GPUTIME_SCOPE("load");
        for (int row = 0; row < BATCH; row++) {
            targets.host[row] = 0;
            for (int column = 0; column < INPUTS; column++) {
                targets.host[row] += inputs.host[row * INPUTS + column] = random_weight(1);
            }
        }
        inputs.upload();
        targets.upload();
    }

    void forward() {
        GPUTIME_SCOPE("forward");
        multiply(hidden, inputs, weights1, BATCH, INPUTS);
        apply<nn::Relu>(hidden, hidden);
        multiply(output, hidden, weights2, BATCH, HIDDEN);
        check(cudaMemsetAsync(loss.data, 0, loss.bytes()));
        nn::squared_error<<<output.blocks(), BLOCK>>>(loss.data, output.data, targets.data, BATCH);
    }

    void backward() {
        GPUTIME_SCOPE("backward");
        multiply<true, false>(gradients2, hidden, output, HIDDEN, BATCH);
        multiply<false, true>(hidden_gradients, output, weights2, BATCH, 1);
        apply<nn::ReluGradient>(hidden_gradients, hidden);
        multiply<true, false>(gradients1, inputs, hidden_gradients, INPUTS, BATCH);
    }

    void update() {
        GPUTIME_SCOPE("optimizer");
        descend(weights1, gradients1);
        descend(weights2, gradients2);
    }

    float read_loss() {
        float value;
        check(cudaGetLastError());
        check(cudaStreamSynchronize(nullptr));
        check(cudaMemcpy(&value, loss.data, sizeof value, cudaMemcpyDeviceToHost));
        return value;
    }

    Tensor inputs{BATCH * INPUTS}, targets{BATCH}, output{BATCH}, loss{1};
    Tensor hidden{BATCH * HIDDEN}, hidden_gradients{BATCH * HIDDEN};
    Tensor weights1{INPUTS * HIDDEN, 0.2f}, gradients1{INPUTS * HIDDEN};
    Tensor weights2{HIDDEN, 0.05f}, gradients2{HIDDEN};
};

int main() {
    Model model;
    for (int step = 1; step <= STEPS; step++) {
        gputime_step();
        GPUTIME_SCOPE("step");
        model.load();
        model.forward();
        model.backward();
        model.update();
        float loss = model.read_loss();
        if (step == 1 || step == STEPS) {
            std::printf("step %3d: loss %.4f\n", step, loss);
            std::fflush(stdout);
        }
    }
}
