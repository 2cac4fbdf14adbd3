package metrics

// The metrics, each of which is described below.
const (
	Errors Metric = iota
	CatalogRequests
	CatalogRetries
	Plans
	ManifestListsRead
	ManifestsRead
	IndexHits
	IndexWrites
	ColumnsEncoded
	SlotsBuilt
	SlotsOverflowed
	RewritesRepeated
	SizesCorrected
	StreamsParked
	StorageRequests
	StorageBytes
	StorageRetries
	StorageFilesOpened
	StorageFilesRead
	BlockHits
	BlockMisses
	CacheHits
	CacheMisses
	CacheRefusals
	CacheRestarts
	CacheScratchBytes
	CacheBytes
	CacheReservedBytes
	CacheBuiltHits
	CacheBuiltMisses
	CacheBuiltMemoryBytes
	CacheBuiltDiskBytes
	CacheDiskHits
	CacheDiskMisses
	CacheDiskDamaged
	CacheDiskWriteFailures
	CacheDiskEvictions
	FuseRequests
	FuseFailedRequests
	FuseInodes
	FuseOpenHandles
	FusePassthroughOpens
	S3Requests
	S3FailedRequests
	S3DeniedRequests
	S3BytesSent
	S3Connections
	Goroutines
	OpenDescriptors
	LiveHeapBytes

	count
)

var descriptions = [count]Description{
	Errors:             {"errors", OfTree, Counter, "Lines added to errors.log"},
	CatalogRequests:    {"catalog_requests", OfTree, Counter, "Requests to the catalog"},
	CatalogRetries:     {"catalog_retries", OfTree, Counter, "Requests to the catalog that were sent again"},
	Plans:              {"plans", OfTree, Counter, "Runs of the funnel"},
	ManifestListsRead:  {"manifest_lists_read", OfTree, Counter, "Manifest lists that were decoded"},
	ManifestsRead:      {"manifests_read", OfTree, Counter, "Manifests that were decoded"},
	IndexHits:          {"index_hits", OfTree, Counter, "Manifests that were taken from the index"},
	IndexWrites:        {"index_writes", OfTree, Counter, "Manifests that were put in the index"},
	ColumnsEncoded:     {"columns_encoded", OfTree, Counter, "Column chunks that were built for a served file"},
	SlotsBuilt:         {"slots_built", OfTree, Counter, "Of those, the ones that were left until a read touched them"},
	SlotsOverflowed:    {"slots_overflowed", OfTree, Counter, "Times that such a chunk did not fit its slot"},
	RewritesRepeated:   {"rewrites_repeated", OfTree, Counter, "Files built a second time to fit their size"},
	SizesCorrected:     {"sizes_corrected", OfTree, Counter, "Files whose size changed at open"},
	StreamsParked:      {"streams_parked", OfTree, Counter, "Times that a paused stream gave its memory back"},
	StorageRequests:    {"storage_requests", OfTree, Counter, "Requests to storage, local reads included"},
	StorageBytes:       {"storage_bytes", OfTree, Counter, "Bytes that storage sent"},
	StorageRetries:     {"storage_retries", OfTree, Counter, "Requests to storage that were sent again"},
	StorageFilesOpened: {"storage_files_opened", OfTree, Counter, "Data and delete files opened"},
	StorageFilesRead:   {"storage_files_read", OfTree, Counter, "Manifests and other files read whole"},
	BlockHits:          {"block_hits", OfTree, Counter, "Reads of a remote block that was in memory"},
	BlockMisses:        {"block_misses", OfTree, Counter, "Reads of a remote block that had to wait"},

	CacheHits:              {"cache_hits", OfCache, Counter, "Uses of a decoded value that was at hand"},
	CacheMisses:            {"cache_misses", OfCache, Counter, "Decoded values that had to be loaded"},
	CacheRefusals:          {"cache_refusals", OfCache, Counter, "Values too large to keep"},
	CacheRestarts:          {"cache_restarts", OfCache, Counter, "Times that work gave its memory to other work, and began again"},
	CacheScratchBytes:      {"cache_scratch_bytes", OfCache, Gauge, "Bytes that work in progress has set aside, in memory or on disk"},
	CacheBytes:             {"cache_bytes", OfCache, Gauge, "Memory in cached values"},
	CacheReservedBytes:     {"cache_reserved_bytes", OfCache, Gauge, "Memory that work has reserved"},
	CacheBuiltHits:         {"cache_built_hits", OfCache, Counter, "Built parts that were at hand"},
	CacheBuiltMisses:       {"cache_built_misses", OfCache, Counter, "Parts that were built"},
	CacheBuiltMemoryBytes:  {"cache_built_memory_bytes", OfCache, Gauge, "Bytes of built parts in memory"},
	CacheBuiltDiskBytes:    {"cache_built_disk_bytes", OfCache, Gauge, "Bytes of built parts that have spilled to disk"},
	CacheDiskHits:          {"cache_disk_hits", OfCache, Counter, "Blocks found in the disk cache"},
	CacheDiskMisses:        {"cache_disk_misses", OfCache, Counter, "Blocks not found in the disk cache"},
	CacheDiskDamaged:       {"cache_disk_damaged", OfCache, Counter, "Blocks on disk that failed their checksum"},
	CacheDiskWriteFailures: {"cache_disk_write_failures", OfCache, Counter, "Blocks that could not be written to disk"},
	CacheDiskEvictions:     {"cache_disk_evictions", OfCache, Counter, "Files removed from the disk cache for room"},

	FuseRequests:         {"fuse_requests", OfMount, Counter, "Lookups, listings, opens and reads from the kernel"},
	FuseFailedRequests:   {"fuse_failed_requests", OfMount, Counter, "Requests from the kernel that failed"},
	FuseInodes:           {"fuse_inodes", OfMount, Gauge, "Names that the kernel holds"},
	FuseOpenHandles:      {"fuse_open_handles", OfMount, Gauge, "Open files and directories"},
	FusePassthroughOpens: {"fuse_passthrough_opens", OfMount, Counter, "Opens of local files that the kernel then read by itself"},

	S3Requests:       {"s3_requests", OfEndpoint, Counter, "Requests to the S3 endpoint"},
	S3FailedRequests: {"s3_failed_requests", OfEndpoint, Counter, "Of those, the ones that got an error or were cut off"},
	S3DeniedRequests: {"s3_denied_requests", OfEndpoint, Counter, "Of those, the writes and the ones without the key"},
	S3BytesSent:      {"s3_bytes_sent", OfEndpoint, Counter, "Bytes of objects and listings that the endpoint sent"},
	S3Connections:    {"s3_connections", OfEndpoint, Gauge, "Open connections to the endpoint"},

	Goroutines:      {"goroutines", OfProcess, Gauge, "Goroutines"},
	OpenDescriptors: {"open_descriptors", OfProcess, Gauge, "Open file descriptors"},
	LiveHeapBytes:   {"live_heap_bytes", OfProcess, Gauge, "The heap at the last garbage collection"},
}
