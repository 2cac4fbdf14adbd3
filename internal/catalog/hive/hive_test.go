package hive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
)

func i32(n int) string     { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
func text(s string) string { return i32(len(s)) + s }

func reply(fields string) string { return "\x80\x01\x00\x02" + text("m") + i32(0) + fields + "\x00" }

func table(name, kind string) string {
	return "\x0b\x00\x01" + text(name) + "\x0d\x00\x09\x0b\x0b" + i32(2) +
		text("table_type") + text(kind) + text("metadata_location") + text("/"+name) + "\x00"
}

// stub plays the metastores that internal/testing/e2e has none of. It answers by
// method and last string argument, or else by method.
func stub(t *testing.T, answers map[string]string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			d := decoder{r: bufio.NewReader(conn), bytesLeft: maxReplySize, valuesLeft: maxValues}
			_, method, _, call := d.integer(4), d.text(), d.integer(4), d.record(0)
			answer, found := answers[method+" "+field[string](call, 2)]
			if !found {
				answer, found = answers[method]
			}
			if !found {
				answer = "\x80\x01\x00\x03" + text(method) + i32(0) + "\x08\x00\x02" + i32(unknownMethod) + "\x00"
			}
			_, _ = conn.Write([]byte(answer))
			conn.Close()
		}
	}()
	return "thrift://" + listener.Addr().String()
}

func open(t *testing.T, uri string) catalog.Registry {
	t.Helper()
	r, err := Open(settings.Properties{"uri": uri}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestHive20AndATableThatIsRefused(t *testing.T) {
	refusal := reply("\x0c\x00\x01\x0b\x00\x01" + text("Permission denied") + "\x00")
	for batch, want := range map[string]string{
		reply("\x0f\x00\x00\x0c" + i32(2) + table("t", "ICEBERG") + table("plain", "")): "[{t true false}]",
		refusal: "[{t true false} {secret true false}]",
	} {
		r := open(t, stub(t, map[string]string{
			"get_database":              reply("\x0c\x00\x00\x00"),
			"get_all_tables":            reply("\x0f\x00\x00\x0b" + i32(3) + text("t") + text("plain") + text("secret")),
			"get_table_objects_by_name": batch,
			"get_table t":               reply("\x0c\x00\x00" + table("t", "iceberg")),
			"get_table plain":           reply("\x0c\x00\x00" + table("plain", "")),
			"get_table secret":          refusal,
		}))
		if got, err := r.List(t.Context(), catalog.Name{"db"}); err != nil || fmt.Sprint(got) != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
		if got, err := r.Locate(t.Context(), catalog.Name{"db", "t"}); err != nil || got != "/t" {
			t.Errorf("got %q, %v", got, err)
		}
		if _, err := r.Locate(t.Context(), catalog.Name{"db", "secret"}); err == nil || !strings.Contains(err.Error(), "Permission denied") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAViewGivesItsSQL(t *testing.T) {
	view := "\x0b\x00\x0a" + text("SELECT 1") + "\x0b\x00\x0c" + text("VIRTUAL_VIEW") + table("v", "ICEBERG-VIEW")
	r := open(t, stub(t, map[string]string{
		"get_database":              reply("\x0c\x00\x00\x00"),
		"get_all_tables":            reply("\x0f\x00\x00\x0b" + i32(1) + text("v")),
		"get_table_objects_by_name": reply("\x0f\x00\x00\x0c" + i32(1) + view),
		"get_table":                 reply("\x0c\x00\x00" + view),
	}))
	if got, err := r.List(t.Context(), catalog.Name{"db"}); len(got) != 1 || !got[0].IsView {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := r.Locate(t.Context(), catalog.Name{"db", "v"}); !errors.Is(err, errors.ErrUnsupported) || !strings.HasSuffix(err.Error(), "SELECT 1") {
		t.Error(err)
	}
}

func TestFailover(t *testing.T) {
	databases := reply("\x0f\x00\x00\x0b" + i32(2) + text("a") + text("b"))
	broken := stub(t, map[string]string{"get_all_databases": databases[:len(databases)-4]})
	if got, err := open(t, broken).List(t.Context(), nil); got != nil || !errors.Is(err, fault.ErrTransient) {
		t.Errorf("a reply cut short: %v, %v", got, err)
	}
	both := open(t, broken+", "+stub(t, map[string]string{"get_all_databases": databases}))
	if got, err := both.List(t.Context(), nil); err != nil || len(got) != 2 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAMetastoreThatWantsKerberosIsKnownByName(t *testing.T) {
	saslError := "\x04" + text("Invalid status -128")
	err := open(t, stub(t, map[string]string{"get_all_databases": saslError})).CheckNamespace(t.Context(), nil)
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "hive.kerberos-authentication") {
		t.Error(err)
	}
}

func TestAnOfferOfOnlyHigherProtectionOrUnderAnotherKeyIsRefused(t *testing.T) {
	key := func(seed string) types.EncryptionKey {
		return types.EncryptionKey{KeyType: etypeID.AES128_CTS_HMAC_SHA1_96, KeyValue: []byte(strings.Repeat(seed, 16))}
	}
	const fromAcceptor, onlyPrivacy = 1, 4
	offer := gssapi.WrapToken{Flags: fromAcceptor, EC: 12, Payload: []byte{onlyPrivacy, 1, 0, 0}}
	if err := offer.SetCheckSum(key("a"), keyusage.GSSAPI_ACCEPTOR_SEAL); err != nil {
		t.Fatal(err)
	}
	body, _ := offer.Marshal()
	for seed, want := range map[string]string{"a": "auth-conf", "b": "checksum"} {
		server := struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(appendSASL(nil, saslOK, body)), io.Discard}
		if err := negotiate(server, nil, key(seed)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var hostileReplies = []string{
	reply("\x0b\x00\x00" + i32(-1)),
	reply("\x0b\x00\x00" + i32(maxReplySize)),
	reply("\x0f\x00\x00\x0b" + i32(-1)),
	reply("\x0f\x00\x00\x00" + i32(1<<31-1)),
	reply(strings.Repeat("\x0c\x00\x00", 1000)),
}

func TestHostileReplies(t *testing.T) {
	for _, data := range hostileReplies {
		if _, _, err := readReply(bufio.NewReader(strings.NewReader(data))); !errors.Is(err, errProtocol) {
			t.Errorf("%.40q: %v", data, err)
		}
	}
}

func FuzzReadReply(f *testing.F) {
	for _, seed := range append(hostileReplies, reply("\x0c\x00\x00"+table("t", "iceberg"))) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if body, _, err := readReply(bufio.NewReader(bytes.NewReader(data))); err == nil && body == nil {
			t.Error("neither a body nor an error")
		}
	})
}
