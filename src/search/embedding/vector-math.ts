/** The length must be a multiple of 4. Each addition to one sum would wait for the previous one. */
export function computeDotProduct(first: Float32Array, second: Float32Array): number {
  let [sum0, sum1, sum2, sum3] = [0, 0, 0, 0];
  for (let index = 0; index < first.length; index += 4) {
    sum0 += (first[index] as number) * (second[index] as number);
    sum1 += (first[index + 1] as number) * (second[index + 1] as number);
    sum2 += (first[index + 2] as number) * (second[index + 2] as number);
    sum3 += (first[index + 3] as number) * (second[index + 3] as number);
  }
  return sum0 + sum1 + sum2 + sum3;
}

export const computeLength = (vector: Float32Array) => Math.sqrt(computeDotProduct(vector, vector));

/** Adds `weight` times `addend` to `target`, in place. */
export function addScaled(target: Float32Array, addend: Float32Array, weight: number): Float32Array {
  for (let index = 0; index < addend.length; index++) (target[index] as number) += weight * (addend[index] as number);
  return target;
}

/** Adds four vectors per pass, to save loads and stores of the sum. */
export function sumVectors(vectors: readonly Float32Array[], length: number): Float32Array {
  const sum = new Float32Array(length);
  for (let start = 0; start < vectors.length; start += 4) {
    const [a, b, c, d] = [vectors[start], vectors[start + 1], vectors[start + 2], vectors[start + 3]];
    if (a && b && c && d) {
      for (let index = 0; index < length; index++)
        (sum[index] as number) +=
          (a[index] as number) + (b[index] as number) + (c[index] as number) + (d[index] as number);
    } else for (const vector of vectors.slice(start)) addScaled(sum, vector, 1);
  }
  return sum;
}

/** Returns a copy of `vector` with length 1, or with length 0 if it has no direction. */
export function toUnitVector(vector: Float32Array | Int8Array): Float32Array {
  const unit = new Float32Array(vector);
  const scale = 1 / (computeLength(unit) || 1);
  for (let index = 0; index < unit.length; index++) (unit[index] as number) *= scale;
  return unit;
}

/** Scales `vector` to bytes, keeping its direction. Returns undefined if it has none. */
export function quantizeVector(vector: Float32Array): Int8Array | undefined {
  let maxMagnitude = 0;
  for (let index = 0; index < vector.length; index++)
    maxMagnitude = Math.max(maxMagnitude, Math.abs(vector[index] as number));
  if (!(maxMagnitude > 0)) return undefined;
  const bytes = new Int8Array(vector.length);
  for (let index = 0; index < bytes.length; index++)
    bytes[index] = Math.round(((vector[index] as number) * 127) / maxMagnitude);
  return bytes;
}

/** The number of neighbors that `addNeighbors` adds, and the weight of each. */
const FEEDBACK = { count: 8, weight: 0.25 };

/** Moves `vector` towards its nearest `neighbors` (pseudo-relevance feedback), which name its topic in other words. */
export function addNeighbors(vector: Float32Array, neighbors: readonly Float32Array[]): Float32Array {
  const sum = vector.slice();
  for (const neighbor of neighbors.slice(0, FEEDBACK.count)) addScaled(sum, neighbor, FEEDBACK.weight);
  return toUnitVector(sum);
}
