// Reads a tiled log with Go's own tlog and note packages, which share no code with the Oracle.
//
//	tile-client PREFIX VKEY [OLDER_CHECKPOINT]
//
// It verifies the checkpoint, reads every leaf hash through tiles that it checks against the root, and prints them.
// Given an older checkpoint, it also proves from tiles that the log extends it.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type tiledLog string

func (prefix tiledLog) get(path string) []byte {
	response := must(http.Get(string(prefix) + "/" + path))
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Fatalf("%s: %s", path, response.Status)
	}
	return must(io.ReadAll(response.Body))
}

func (tiledLog) Height() int { return 8 }

func (tiledLog) SaveTiles([]tlog.Tile, [][]byte) {}

func (prefix tiledLog) ReadTiles(tiles []tlog.Tile) (data [][]byte, _ error) {
	for _, tile := range tiles {
		// Go's paths name the height, which C2SP fixes at 8.
		data = append(data, prefix.get(strings.Replace(tile.Path(), "tile/8/", "tile/", 1)))
	}
	return data, nil
}

func open(checkpoint []byte, key note.Verifier) tlog.Tree {
	lines := strings.Split(must(note.Open(checkpoint, note.VerifierList(key))).Text, "\n")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	prefix, key := tiledLog(os.Args[1]), must(note.NewVerifier(os.Args[2]))
	tree := open(prefix.get("checkpoint"), key)
	hashes := tlog.TileHashReader(tree, prefix)

	if len(os.Args) > 3 {
		older := open([]byte(os.Args[3]), key)
		proof := must(tlog.ProveTree(tree.N, older.N, hashes))
		must(0, tlog.CheckTree(proof, tree.N, tree.Hash, older.N, older.Hash))
	}

	leaves := make([]int64, tree.N)
	for index := range leaves {
		leaves[index] = tlog.StoredHashIndex(0, int64(index))
	}
	for _, leaf := range must(hashes.ReadHashes(leaves)) {
		fmt.Println(leaf)
	}
}
