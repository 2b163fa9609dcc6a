/* What candle asks of cuBLAS and cuRAND when it opens a device. Nothing that computes is here. */
static int create(void **handle) {
    static char unused;
    *handle = &unused;
    return 0;
}

int cublasCreate_v2(void **handle) { return create(handle); }
int cublasSetStream_v2(void *handle, void *stream) { return 0; }
int cublasDestroy_v2(void *handle) { return 0; }
int curandCreateGenerator(void **generator, int kind) { return create(generator); }
int curandSetStream(void *generator, void *stream) { return 0; }
int curandSetPseudoRandomGeneratorSeed(void *generator, unsigned long long seed) { return 0; }
int curandDestroyGenerator(void *generator) { return 0; }
