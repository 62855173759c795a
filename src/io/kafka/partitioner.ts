const FNV_OFFSET_BASIS = 0x811c9dc5;
const FNV_PRIME = 0x01000193;

/** The Collector's default: 32-bit FNV-1a of an ASCII key, read as a signed number, with the remainder's sign dropped. */
export function saramaPartition(key: string, partitions: number): number {
  let hash = FNV_OFFSET_BASIS | 0;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), FNV_PRIME);
  return Math.abs(hash % partitions);
}
