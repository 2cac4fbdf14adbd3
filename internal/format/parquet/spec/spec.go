// Package spec names the numbers in parquet.thrift, which defines the format.
package spec

import "icebergfs/internal/encoding/thrift"

// Magic begins and ends every Parquet file that is not encrypted.
const Magic = "PAR1"

// A PhysicalType says how values are stored.
type PhysicalType int32

// Type.
const (
	TypeBoolean PhysicalType = iota
	TypeInt32
	TypeInt64
	TypeInt96
	TypeFloat
	TypeDouble
	TypeByteArray
	TypeFixed
)

// FieldRepetitionType.
const (
	Required = iota
	Optional
	Repeated
)

// An Encoding is a form of values or levels.
type Encoding int32

// Encoding.
const (
	EncodingPlain           Encoding = 0
	EncodingPlainDictionary Encoding = 2
	EncodingRLE             Encoding = 3
	EncodingBitPacked       Encoding = 4
	EncodingDelta           Encoding = 5
	EncodingDeltaLength     Encoding = 6
	EncodingDeltaBytes      Encoding = 7
	EncodingDictionary      Encoding = 8
	EncodingStreamSplit     Encoding = 9
)

// UsesDictionary reports whether the values are indexes.
func (e Encoding) UsesDictionary() bool {
	return e == EncodingDictionary || e == EncodingPlainDictionary
}

// PageType.
const (
	PageData       = 0
	PageDictionary = 2
	PageDataV2     = 3
)

// ConvertedType, the older way to annotate a field.
const (
	ConvertedUTF8 = iota
	ConvertedMap
	ConvertedMapKeyValue
	ConvertedList
	ConvertedEnum
	ConvertedDecimal
	ConvertedDate
	ConvertedTimeMillis
	ConvertedTimeMicros
	ConvertedTimestampMillis
	ConvertedTimestampMicros
	ConvertedUint8
	ConvertedUint16
	ConvertedUint32
	ConvertedUint64
	ConvertedInt8
	ConvertedInt16
	ConvertedInt32
	ConvertedInt64
	ConvertedJSON
	ConvertedBSON
	ConvertedInterval
)

// The members of the union LogicalType.
const (
	LogicalString = iota + 1
	LogicalMap
	LogicalList
	LogicalEnum
	LogicalDecimal
	LogicalDate
	LogicalTime
	LogicalTimestamp
	LogicalInterval
	LogicalInteger
	LogicalNull
	LogicalJSON
	LogicalBSON
	LogicalUUID
	LogicalFloat16
	LogicalVariant
	LogicalGeometry
	LogicalGeography
)

// The fields of those members.
const (
	DecimalScale     = 1
	DecimalPrecision = 2
	TimeIsUTC        = 1
	TimeUnit         = 2
	IntegerWidth     = 1
	IntegerIsSigned  = 2
	GeoCRS           = 1
	GeoAlgorithm     = 2
	VariantVersion   = 1
)

// The members of the union TimeUnit.
const (
	UnitMillis = iota + 1
	UnitMicros
	UnitNanos
)

// OrderByType is the usual member of the union ColumnOrder.
const OrderByType = 1

// FileMetaData.
const (
	FileVersion = iota + 1
	FileSchema
	FileRows
	FileGroups
	FileProperties
	FileCreatedBy
	FileColumnOrders
	FileEncryption
)

// SchemaElement.
const (
	ElementType = iota + 1
	ElementLength
	ElementRepetition
	ElementName
	ElementChildren
	ElementConverted
	ElementScale
	ElementPrecision
	ElementID
	ElementLogical
)

// RowGroup.
const (
	GroupChunks = iota + 1
	GroupPlainSize
	GroupRows
	_
	GroupOffset
	GroupStoredSize
)

// ColumnChunk.
const (
	ChunkFilePath = iota + 1
	ChunkOffset
	ChunkMetadata
	ChunkOffsetIndex
	ChunkOffsetIndexLength
	ChunkColumnIndex
	ChunkColumnIndexLength
)

// ColumnMetaData.
const (
	MetaType = iota + 1
	MetaEncodings
	MetaPath
	MetaCodec
	MetaValues
	MetaPlainSize
	MetaStoredSize
	_
	MetaDataOffset
	MetaIndexOffset
	MetaDictionaryOffset
	MetaStatistics
	MetaEncodingStats
	MetaBloomOffset
	MetaBloomLength
)

// Statistics.
const (
	StatsLegacyMax = iota + 1
	StatsLegacyMin
	StatsNulls
	_
	StatsMax
	StatsMin
	StatsMaxIsExact
	StatsMinIsExact
	StatsNaNs
)

// PageEncodingStats.
const (
	UsagePageType = 1
	UsageEncoding = 2
	UsagePages    = 3
)

// PageHeader.
const (
	HeaderType = iota + 1
	HeaderPlainSize
	HeaderStoredSize
	HeaderCRC
	HeaderData
	_
	HeaderDictionary
	HeaderDataV2
)

// DataPageHeader, whose first two fields DictionaryPageHeader shares.
const (
	DataValues = iota + 1
	DataEncoding
	DataDefinitionEncoding
	DataRepetitionEncoding
)

// DataPageHeaderV2.
const (
	V2Values = iota + 1
	_
	_
	V2Encoding
	V2DefinitionSize
	V2RepetitionSize
	V2IsCompressed
)

// OffsetIndex and its PageLocation.
const (
	OffsetIndexPages = 1
	LocationOffset   = 1
	LocationSize     = 2
	LocationFirstRow = 3
)

// ColumnIndex.
const (
	IndexNullPages = iota + 1
	IndexMins
	IndexMaxes
	_
	IndexNullCounts
)

// BloomFilterHeader. The first member of each of its unions is the only one defined.
const (
	BloomSize = iota + 1
	BloomAlgorithm
	BloomHash
	BloomCompression
)

// TimeDetails is a TimeType or a TimestampType.
func TimeDetails(unit int16, zoned bool) thrift.Value {
	return thrift.Struct(thrift.Fields{TimeIsUTC: thrift.Bool(zoned), TimeUnit: Union(unit, nil)})
}

// Union is a union that holds that member.
func Union(member int16, details thrift.Fields) thrift.Value {
	return thrift.Struct(thrift.Fields{member: thrift.Struct(details)})
}
