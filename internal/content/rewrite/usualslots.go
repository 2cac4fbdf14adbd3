//go:build !allslots

package rewrite

const slotsAlways = false
