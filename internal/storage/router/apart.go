package router

import (
	"fmt"

	"icebergfs/internal/storage"
)

// Apart returns a copy of one of the Router's stores, whose local files are held as by [allow.Dirs.Apart].
func (r *Router) Apart(wide storage.Store, own string, shared []string) (storage.Store, error) {
	s, ok := wide.(*store)
	if !ok {
		return nil, fmt.Errorf("internal error, please report it: a %T cannot be kept from other tables' files", wide)
	}
	narrow := *s
	narrow.local = countLocal(r.allowed.Apart(own, shared), r.options.Metrics)
	return &narrow, nil
}
