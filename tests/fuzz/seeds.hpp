// Valid seed inputs for the fuzzers and the mutation test.
#pragma once

#include <string>
#include <vector>

namespace manychain::test {

inline const std::vector<std::string> csv_seeds{
    "0x,kind,y\n1.5,a,Yes\n-2e1,b,no\n3,a,YES\n",
    "8\xEF\xBB\xBFTitle, with a comma\r\n\"\";größe;y\r\n1;1,5;1\r\n2;NA;0\r\n3;2,25;0\r\n",
    "1x\ty\n1\ta\n2.0\tb\n07\ta\n",
    "0x,y\nr1,4,1\nr2,5,0\n",
    "2site,a,b\ns1,0,4\ns2,2,0\n",
    "20,4,0\n2,0,1\n",
    "3from,to\nA,b\nb,c\nc,c|vertex,detected\nb,yes\nc,0\n",
    "4,Intercept,x\nIntercept,2,0.5\nx,0.5,1\n",
    R"(6{"N": 2, "X": [[1, 2.5], [3, -4e1]], "note": "text"})",
    "42 0.5\n0.5 1\n",
    "@x;y\n1.200,5 mg;1\n-3 mg;0\n0;1\n",
    "@x,y\n2024-02-29,1\n2023-09-10 14:05:59,0\n",
    "Bsite,a,b,Total\ns1,\"1,200\",4,1204\ns2,2,9,11\nTotal,1202,13,\n",
    "Cfrom,to\n1,2.0\n2,A\na,1e0|vertex,detected\n1.0,yes\n",
    R"(6{"y": [NaN, -Infinity, "+inf"], "note": "a \" Inf"})",
    R"(>[{"x": [0, 1.5], "s": 2}, {"x": [[1], [-3e2]], "s": true}])",
    R"(F{"params_r": [[0.3, -0.4], [1e3, Inf]]})",
    "5a,b,y\n1,,2.5\n0,true,1\n,0,0.5\n"};

inline const std::vector<std::string> uai_seeds{
    "MARKOV 3 2 3 1 3 1 0 2 1 0 2 1 2 2 0.4 0.6 6 1 2 0 4 5 6e-3 3 1 1 2|1 1 2",
    "# logarithms\nBAYES 3 2 2 2 1 3 0 2 1 # c\n8 -1 0 -inf 2 0.5 -3 1 1",
    "BAYES\r\n3\r\n2 2 2\r\n3\r\n2 0 1\r\n2 1 2\r\n2 2 0\r\n4 1 0 0 1\r\n4 1 2 3 4\r\n4 .5 .5 1e6 1|1 0"};

}  // namespace manychain::test
